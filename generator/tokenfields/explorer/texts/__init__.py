"""An explained text: its positions, its close calls, and its tokens as running text."""
