# For `trapnet train --checked`: the shipped corn-resnet, on heaps of a site's own lone moths.
name: own-tray
finds: moths
px_per_mm: 3.6
input_size: [1440, 1088]
overlap_mm: 40
network: {backbone: resnet18, attention: se, head: centres, widths: [32, 64, 96]}
pictures: {composed: 0.7, heaps: 0.6, zoom: 1.2, per_photo: 200, per_epoch: 2000}
stages:
  - {frozen: nothing, epochs: 2, batch: 16, learning_rate: 0.0001, side: 224}
suppression: {method: gaussian, sigma: 0.5, inside: 0.8}
