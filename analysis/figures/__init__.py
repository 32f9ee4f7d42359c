"""The report's figures, as the JSON that plotly.js draws. The page adds the theme's colours."""
