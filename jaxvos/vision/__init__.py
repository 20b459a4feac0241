"""What every recipe needs of a video, written once.

Images are uint8, RGB or grey. Flow is (height, width, 2), as (dx, dy) in pixels. Boxes are
(x0, y0, x1, y1), and sizes are (width, height).
"""
