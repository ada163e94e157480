"""Takes the place of an optional library, which takes each nbgrader command three seconds to import."""

raise ImportError("No notebook's schema needs rfc3987_syntax.")
