"""A position as text (`render.text`) and as a picture (`render.picture`, which imports Pillow)."""
