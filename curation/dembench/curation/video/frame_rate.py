"""The rate of a folder of frames. It stands alone, so that settings can name it without loading FFmpeg."""

FOLDER_FPS, MIN_FPS = 30.0, 0.001
