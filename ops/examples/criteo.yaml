# Criteo's click logs as they are downloaded: tab-separated, with no header.
name: criteo
data:
  label: label
  columns: [label, I1..I13, C1..C26]
features:
  - {name: I1..I13, type: number}
  - {name: C1..C26, type: id}
model:
  type: deepfm
