"""The words that the grammar knows, by class.

Each class is a list of regular expressions set apart by spaces, over folded text in which hyphens
and quotes have become spaces. `_` stands for a space that authors may leave out.
"""

# COVID-19 and its virus: authors build these names freely from a small stock of words.
COVID_CORE = r"""
    covid sars?_covid
    (?:(?:sars?_|[nh])?covs?|corona_virus(?:es)?)(?:_2(?![\d.,]?\d))?
    ncp virus(?:es)?_2(?![\d.,]?\d) (?:wuhan|china)(?:_seafood_market)?_(?:pneumonia|virus)
"""
YEAR = r"(?:of_)?(?:20)?19(?!\d)"
ILLNESS = """
    respiratory_(?:distress_)?syndrome? diseases? infections? illness(?:es)? pneumonias? ards
    virus(?:es)?
"""
NAME_QUALIFIER = """
    novel new wuhan china human severe acute respiratory sars infectious infected related
    associated mild moderate critical symptomatic
"""
ADJECTIVE_ENDING = "related associated induced infected infectious"
CAUSE = """
    (?:(?:syndromes?|disorders?)_)?(?:caused_by|due_to) from (?:that|which)_causes? causing
    responsible_for
"""
# Without a 2 or a 2019 after it, this is the virus of 2003.
FIRST_SARS = "sars_(?:cov|corona_virus) severe_acute_respiratory_syndrome_corona_virus"
SECOND_SARS_MARK = r"2(?!\d) (?:20)?19(?!\d) disease"

# Before COVID-19, each of these is a name of the condition.
LONG = "long_haul(?:ers?|ing)? long_tail long(?!_term) post_acute chronic ongoing_symptomatic"
POST = "post"
# These need an effect beside them: "persistent COVID-19 hot spots" are no illness.
LASTING = """
    long(?:er)?_(?:term|lasting) post_acute persistent persisting prolonged protracted lingering
    lasting chronic residual late
"""
SEQUELAE = "sequ[ae]l(?:ae?s?|e)"
HAULER = "long_haul(?:ers?|ing)"
CONDITION = "syndromes? conditions? disorders?"
LONG_HAUL = "long_haul"
# What a person may be left with.
AILMENT = """
    syndromes? conditions? symptoms? symptomatology complications? manifestations? complaints?
    disorders? fatigue brain_fog impairments? dysfunctions? deficits? abnormalities
    disabilit(?:y|ies) morbidit(?:y|ies) damage pain headaches? breathlessness dyspno?ea fibrosis
"""
# These are also said of economies and schools, so "post-COVID" alone is not enough with them.
EFFECT = "(?:side_|after_)?effects? outcomes? consequences? impacts? problems?"
BODY_SYSTEM = """
    neuro(?:logic(?:al)?|psychiatric|psychological|cognitive|muscular) cognitive psychiatric
    psychological mental physical health clinical medical functional pulmonary lung respiratory
    cardiac cardio(?:vascular|pulmonary|metabolic) vascular autonomic renal kidney hepatic liver
    gastrointestinal endocrine metabolic musculoskeletal olfactory gustatory chemosensory ocular
    cutaneous dermatologic(?:al)? h(?:a)?ematologic(?:al)? immunologic(?:al)? thrombotic organ
    multi_organ multi_system(?:ic)? systemic adverse inflammatory
    intensive_care
"""
AFTER = "of after following post from due_to caused_by associated_with related_to"
DETERMINER = "the an?"
CONJUNCTION = "and or , /"

# Things that can be long: "a long COVID-19 lockdown".
LONG_EVENT = """
    pandemics? outbreaks? lock_downs? shutdowns? quarantines? waves? restrictions? closures?
    confinement isolation
"""
# After COVID-19, these make it the name of an event or a product, not of someone's illness.
NOT_THE_ILLNESS = """
    epidemics? crisis crises era period measures? polic(?:y|ies) containment mitigation vaccines?
    vaccinations? immuni[sz]ation mrna boosters? immunity antibod(?:y|ies) econom(?:y|ic) world
    social_distancing
"""
# Words that end a noun phrase, so that "persistent COVID-19" before them stands by itself.
PHRASE_END = "in is was are has with among on for as to at may can"
