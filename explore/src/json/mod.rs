//! JSON as tools really send it.
