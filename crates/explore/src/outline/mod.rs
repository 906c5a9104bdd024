//! Named ranges of lines.

/// Sections in the order in which they start. Each lies within the nearest one before it of a lesser depth.
#[derive(Debug, Default)]
pub struct Outline {
    pub sections: Vec<Section>,
}

#[derive(Debug)]
pub struct Section {
    /// Counted from 1. Both belong to it.
    pub first: usize,
    pub last: usize,
    /// 0 for the outermost.
    pub depth: usize,
    /// One short line.
    pub label: String,
}

impl Outline {
    pub fn memory(&self) -> usize {
        self.sections.iter().map(|section| size_of::<Section>() + section.label.capacity()).sum()
    }
}
