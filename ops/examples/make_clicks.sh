#!/bin/sh
# Prints a made-up log of ads that were shown, as CSV in time order, for docs/tutorial.md.
# About 1.5% of them are clicked. The same number of lines always gives the same file.
# usage: make_clicks.sh [LINES]
set -eu

LC_ALL=C awk -v lines="${1:-100000}" '
# Park and Miller, since rand() differs from one awk to the next. The result is between 0 and 1.
function uniform() {
  seed = seed * 48271 % 2147483647
  return seed / 2147483647
}

# A number from 1 to n. The low ones are by far the most common, as popular ads and sites are.
function popular(n,  u) {
  u = uniform()
  return 1 + int(n * u * u * u)
}

BEGIN {
  seed = 2026
  users = 5000
  ads = 200
  sites = 30
  topics = split("cars fashion food games music sport tech travel", topic)
  split("phone desktop tablet", device)

  for (user = 1; user <= users; user++) {
    device_of[user] = popular(3)
    first = int(topics * uniform())
    second = (first + 1 + int((topics - 1) * uniform())) % topics
    interests[user] = topic[first + 1]
    if (uniform() < 0.6) interests[user] = interests[user] "|" topic[second + 1]
  }
  for (ad = 1; ad <= ads; ad++) {
    category[ad] = topic[1 + int(topics * uniform())]
    price[ad] = 4 + popular(200)
    ad_effect[ad] = 2 * uniform() - 1
  }
  for (site = 1; site <= sites; site++) site_effect[site] = 1.6 * uniform() - 0.8

  print "impression_id,time,user,device,interests,site,ad,category,price,frequency,position,dwell_seconds,click"
  for (line = 0; line < lines; line++) {
    user = popular(users)
    site = popular(sites)
    ad = popular(ads)
    frequency = times_shown[user, category[ad]]++
    position = 1 + int(4 * uniform())

    logit = -4.3 + ad_effect[ad] + site_effect[site] - 0.4 * (position - 1)
    logit += 0.3 * (device_of[user] == 1) - price[ad] / 400 - 0.2 * log(1 + frequency)
    logit += 1.2 * (index(interests[user], category[ad]) > 0)
    click = uniform() < 1 / (1 + exp(-logit))
    dwell = click ? 2 + popular(300) : 0

    s = int(line * 86400 / lines)
    printf "imp-%d,2026-03-02T%02d:%02d:%02dZ,", line + 1, s / 3600, s / 60 % 60, s % 60
    printf "u%d,%s,%s,", user, device[device_of[user]], interests[user]
    printf "site%d,ad%d,%s,%d.99,", site, ad, category[ad], price[ad]
    printf "%d,%d,%d,%d\n", frequency, position, dwell, click
  }
}'
