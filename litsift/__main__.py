from litsift.cli import main

main()
