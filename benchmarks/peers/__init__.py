"""What a competent user would write with other tools. None of it imports litsift."""
