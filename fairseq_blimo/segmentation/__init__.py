"""Stem-affix segmentation: learning it, applying it, and undoing it.

`training.train_segmenter` gives a `model.SegmentationModel`, `segmenter.Segmenter` applies one, and
`markers.join` undoes that. Nothing is imported here, so that each command loads only what it uses.
"""
