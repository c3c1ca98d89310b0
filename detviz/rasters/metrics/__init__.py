"""RF1 on whole rasters, and mAP tile by tile."""
