//! What operations see of a result: its text, its data and its outline. Each is made when it is first needed.

mod data;
mod preview;
mod text;

use std::cell::{Cell, OnceCell};

pub use data::{Data, MAX_JSON, Misfit, Note};
pub use preview::{Call, Preview};
use spill_proto::Format;
pub use text::{Text, is_garbled};

use crate::kinds::{self, KINDS, Kind, Outliner};
use crate::outline::{Block, Outline};

/// The place of `log` among the kinds. It takes any text.
const LAST_KIND: usize = KINDS.len() - 1;

pub struct Views {
    pub text: Text,
    /// The place of the first kind that tells the text, and that has not turned it down since.
    candidate: Cell<Option<usize>>,
    as_kind: [AsKind; KINDS.len()],
    lines: OnceCell<Data>,
}

/// The views that one kind gives of the text.
#[derive(Default)]
struct AsKind {
    data: OnceCell<Result<Data, Misfit>>,
    outline: OnceCell<Outline>,
    misfit: OnceCell<Misfit>,
}

impl Views {
    pub fn new(text: Text) -> Self {
        Self { text, candidate: Cell::default(), as_kind: Default::default(), lines: OnceCell::new() }
    }

    /// Tries the kind of this name first, whatever the text looks like.
    pub fn assuming(kind: &str, text: Text) -> Self {
        Self { candidate: Cell::new(KINDS.iter().position(|known| known.name == kind)), ..Self::new(text) }
    }

    /// The kind as far as it is known without reading all of the text.
    pub fn likely_kind(&self) -> &'static Kind {
        &KINDS[self.candidate()]
    }

    /// The kind, once its data has been read.
    pub fn kind(&self) -> &'static Kind {
        while let Some(Err(misfit)) = self.own_data() {
            self.turn_down(misfit.clone());
        }
        self.likely_kind()
    }

    /// The format as far as it is known without reading all of the text.
    pub fn likely_format(&self) -> Format {
        match self.as_kind[self.candidate()].data.get() {
            Some(Ok(data)) => data.format.clone(),
            None if self.likely_kind().name == kinds::json::KIND.name => {
                kinds::json::likely_format(&self.text)
            }
            _ => Format::Text,
        }
    }

    /// The data of the likely kind, if that has any. This is the one for a kind's own preview and outline.
    pub fn own_data(&self) -> Option<Result<&Data, &Misfit>> {
        let read = self.likely_kind().data?;
        Some(self.as_kind[self.candidate()].data.get_or_init(|| read(&self.text)).as_ref())
    }

    /// What jq gets: the kind's data, or else a string for each line.
    pub fn input(&self) -> &Data {
        self.kind();
        match self.own_data() {
            Some(Ok(data)) => data,
            _ => self.lines.get_or_init(|| Data::lines(&self.text)),
        }
    }

    /// The kind that the text resembles but is not, and why. Of several, one that only a limit ruled out comes first.
    pub fn misfit(&self) -> Option<(&'static str, &Misfit)> {
        let misfits = KINDS
            .iter()
            .zip(&self.as_kind)
            .filter_map(|(kind, views)| Some((kind.name, views.misfit.get()?)));
        misfits.min_by_key(|(_, misfit)| !matches!(misfit, Misfit::Limit(_)))
    }

    /// The sections of the likely kind, if that has any.
    pub fn outline(&self) -> Option<&Outline> {
        let Outliner::Sections(sections) = self.likely_kind().outline else { return None };
        Some(self.as_kind[self.candidate()].outline.get_or_init(|| sections(self)))
    }

    /// Those of the outline. A preview that uses these leaves them warm for the places of matches.
    pub(crate) fn blocks(&self) -> &[Block] {
        self.outline().map_or(&[], |outline| &outline.blocks)
    }

    /// Afterwards [`Self::likely_kind`] is the kind that made it.
    pub fn preview(&self, budget: usize) -> Preview {
        loop {
            match (self.likely_kind().preview)(self, budget) {
                Ok(preview) => return preview.cut_to(budget),
                Err(_) if self.candidate() == LAST_KIND => {
                    return Preview::new(String::new(), Call::new("read"));
                }
                Err(misfit) => self.turn_down(misfit),
            }
        }
    }

    /// Roughly, the bytes that the views take beside the text.
    pub fn memory(&self) -> usize {
        let data = self.as_kind.iter().filter_map(|views| views.data.get()?.as_ref().ok());
        let outlines = self.as_kind.iter().filter_map(|views| views.outline.get());
        data.chain(self.lines.get())
            .map(|data| data.memory(&self.text))
            .chain(outlines.map(Outline::memory))
            .sum()
    }

    fn candidate(&self) -> usize {
        self.candidate.get().unwrap_or_else(|| self.choose_from(0))
    }

    fn turn_down(&self, misfit: Misfit) {
        self.as_kind[self.candidate()].misfit.get_or_init(|| misfit);
        self.choose_from(self.candidate() + 1);
    }

    fn choose_from(&self, first: usize) -> usize {
        let place = (first..LAST_KIND).find(|&place| (KINDS[place].tell)(&self.text)).unwrap_or(LAST_KIND);
        self.candidate.set(Some(place));
        place
    }
}
