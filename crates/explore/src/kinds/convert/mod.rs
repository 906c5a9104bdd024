//! What the kinds that are converted to JSON share.
