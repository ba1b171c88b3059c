"""The engines that step frames: many small boards at once, or one large board in bands.

A frame is *sliced* if it holds 512 boards, with one bit of every line for each. An *unsliced* frame holds
one board, or one band. `layout.py` draws both.
"""
