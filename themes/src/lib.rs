//! Themes: roles mapped to styles.
