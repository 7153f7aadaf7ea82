# How much heat each species needs. docs/alerts.md explains the keys.
# Sums are in °C·days. A sum holds only with the method and the limits that it was fitted with.

ostrinia_nubilalis:
  latin_name: Ostrinia nubilalis
  default_for: corn_borer
  longitudes: [-180, 60]
  method: clamped_mean
  upper_c: 30
  tested: true
  before_laying:
    degree_days: 42
    base_c: 10
    source: "University of Wisconsin AgWeather, after J. W. Apple: first moth at 374 °F·days, first eggs at 450"
  egg:
    degree_days: 56
    base_c: 10
    source: "Iowa State University, Integrated Crop Management, 28 June 1999: about 100 °F·days"
  young_larva:
    degree_days: 125
    base_c: 10
    source: "Iowa State University, Integrated Crop Management, 28 June 1999: about 225 °F·days"
  generation:
    degree_days: 612
    base_c: 10
    source: "University of Wisconsin AgWeather, after J. W. Apple: peaks at 631 and 1733 °F·days"

# The sums are from constant temperatures in a laboratory, so the source names no method.
ostrinia_furnacalis:
  latin_name: Ostrinia furnacalis
  default_for: corn_borer
  longitudes: [60, 180]
  method: sine
  before_laying:
    degree_days: 37.52
    base_c: 16.27
    source: "阿依克孜 et al., 新疆农业科学 2017(10), abstract: the Ürümqi population"
  egg:
    degree_days: 54.52
    base_c: 14.35
    source: "阿依克孜 et al., 新疆农业科学 2017(10), abstract: the Ürümqi population"
  generation:
    degree_days: 504.52
    base_c: 11.92
    source: "阿依克孜 et al., 新疆农业科学 2017(10), abstract: the Ürümqi population"

helicoverpa_armigera:
  latin_name: Helicoverpa armigera
  default_for: bollworm
  longitudes: [-30, 180]
  method: triangle
  upper_c: 38
  migrates: true
  before_laying:
    degree_days: 44
    base_c: 10.56
    source: "Oregon State University, DDRP v2, OWBW2.params"
  egg:
    degree_days: 48
    base_c: 10.56
    source: "Oregon State University, DDRP v2, OWBW2.params"
  generation:
    degree_days: 606
    base_c: 10.56
    source: "Oregon State University, DDRP v2, OWBW2.params: egg 48, larva 246, pupa 195, adult 117"

# The source's 81.7 for small larvae runs to the end of the third instar, not to its start.
helicoverpa_zea:
  latin_name: Helicoverpa zea
  default_for: bollworm
  longitudes: [-180, -30]
  method: sine
  upper_c: 33.3
  cutoff: intermediate
  migrates: true
  before_laying:
    degree_days: 62.6
    base_c: 12.6
    source: "UC IPM phenology models, corn earworm, model 1, after Hartstack et al. 1976"
  egg:
    degree_days: 40.5
    base_c: 12.6
    source: "UC IPM phenology models, corn earworm, model 1, after Hartstack et al. 1976"
  generation:
    degree_days: 484.9
    base_c: 12.6
    source: "UC IPM phenology models, corn earworm, model 1, after Hartstack et al. 1976"

# From constant temperatures too. The abstract has no sum for the time before laying. There is no
# generation, because the next flight may come from far away.
spodoptera_exigua:
  latin_name: Spodoptera exigua
  default_for: beet_armyworm
  method: sine
  migrates: true
  egg:
    degree_days: 36.89
    base_c: 13.38
    source: "KoreaScience JAKO200011919955535, abstract"

# No constants with a source that can be checked were found, so this model gives no dates.
mythimna_separata:
  latin_name: Mythimna separata
  default_for: armyworm
  migrates: true
