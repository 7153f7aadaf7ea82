# The default: a short, gentle run that starts from the shipped corn-resnet.
name: fine-tune
finds: moths
px_per_mm: 3.6
input_size: [1440, 1088]  # a 4:3 photo that is 400 mm wide, in one pass
overlap_mm: 40
network: {backbone: resnet18, attention: se, head: centres, widths: [32, 64, 96]}
pictures: {composed: 0.45, heaps: 0.3, mosaic: 0.3, zoom: 1.4, per_photo: 40, per_epoch: 3000}
stages:
  - {frozen: nothing, epochs: 4, batch: 16, learning_rate: 0.0002, side: 224}
suppression: {method: gaussian, sigma: 0.5, inside: 0.8}
