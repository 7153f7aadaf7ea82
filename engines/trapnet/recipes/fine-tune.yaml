# The default: a short, gentle run that starts from the shipped corn-lite.
name: fine-tune
finds: moths
px_per_mm: 2.64
input_size: [1056, 800]  # a 4:3 photo that is 400 mm wide, in one pass
network:
  {backbone: mobilenetv3, attention: se, attend_upsample: true, neck: slim, head: slim,
   widths: [48, 80, 112]}
pictures: {composed: 0.6, mosaic: 0.3, zoom: 1.6, per_epoch: 1000}
stages:
  - {frozen: stem, epochs: 5, batch: 16, learning_rate: 0.0003, side: 256}
suppression: {method: gaussian, sigma: 0.3}
