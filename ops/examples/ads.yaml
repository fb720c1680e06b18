# The model that the ad servers in python/ and go/ call.
name: ads
features:
  - {name: user, type: id, context: true}
  - {name: interests, type: ids, context: true}
  - {name: ad, type: id}
  - {name: price, type: number}
model:
  type: deepfm
