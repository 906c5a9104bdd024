//! Explore queries, run in confined worker processes.
