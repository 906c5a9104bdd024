//! How likely a line is to say why a run failed: a weighted sum of its signs, its neighbours' signs and its place.
//!
//! Only candidates are scored: the lines around those that look worst on their own, and the last ones.

use super::census::Census;
use super::signs::{Sign, Signs};
use super::weights::{OF_MEASURES, OF_SIGNS};

/// Whose signs count for a line: its own, those just above it, and those just below.
pub const NEIGHBOURHOODS: usize = 3;
const NEIGHBOURS: usize = 3;

pub const MEASURES: [&str; 15] = [
    "lines of its pattern",
    "lines of its wording",
    "wordings of its pattern",
    "first of its pattern",
    "distance to the end",
    "near before a bad exit",
    "far before a bad exit",
    "before a good exit",
    "after a bad exit",
    "after the last bad exit",
    "near before a bad tally",
    "far before a bad tally",
    "before a good tally",
    "explains a failure",
    "a cause",
];

const ALARMS: Signs = Signs::of(&[Sign::Failure, Sign::Trouble, Sign::Expectation, Sign::BadExit, Sign::Red]);
const MAX_ANCHORS: usize = 48;
/// Of the lines with one wording, the first and so many of the last are anchors.
const ANCHORS_OF_A_WORDING: u8 = 3;
const LINES_BEFORE: usize = 6;
const LINES_AFTER: usize = 14;
/// The cause of an exit, a tally or the end of the text comes before it.
const LINES_BEFORE_AN_END: usize = 30;
const MAX_CAUSES: usize = 256;

pub struct Features {
    pub signs: [Signs; NEIGHBOURHOODS],
    pub measures: [f32; MEASURES.len()],
}

impl Features {
    pub fn score(&self) -> f32 {
        let of_signs = self.signs.iter().enumerate().map(|(whose, signs)| weight(*signs, whose));
        let of_measures = self.measures.iter().zip(OF_MEASURES).map(|(measure, weight)| measure * weight);
        of_signs.chain(of_measures).sum()
    }
}

fn weight(signs: Signs, whose: usize) -> f32 {
    signs.places().map(|sign| OF_SIGNS[sign][whose]).sum()
}

/// The lines that give a log its structure, by index and in order.
pub struct Survey<'a> {
    census: &'a Census<'a>,
    pub exits: Vec<usize>,
    pub tallies: Vec<usize>,
    /// For each pattern that [is a cause](Self::is_cause) somewhere, the first such line.
    pub causes: Vec<usize>,
    last_bad_exit: Option<usize>,
    anchors: Vec<usize>,
}

impl<'a> Survey<'a> {
    pub fn of(census: &'a Census<'a>) -> Self {
        const OF_NOTE: Signs = Signs::of(&[Sign::GoodExit, Sign::Tally]);
        let mut survey = Self {
            census,
            exits: vec![],
            tallies: vec![],
            causes: vec![],
            last_bad_exit: None,
            anchors: vec![],
        };
        let mut seen = vec![0; census.wordings.len()];
        let mut has_cause = vec![false; census.patterns.len()];
        for line in (0..census.len()).filter(|&line| census.signs(line).has_any(ALARMS | OF_NOTE)) {
            let wording = census.wording(line);
            let seen = &mut seen[census.wording_number(line)];
            *seen += 1;
            if wording.signs.has_any(ALARMS)
                && (*seen == 1 || wording.count - *seen < ANCHORS_OF_A_WORDING.into())
            {
                survey.anchors.push(line);
            }
            if wording.signs.has_any(Signs::of(&[Sign::BadExit, Sign::GoodExit])) {
                survey.exits.push(line);
                survey.last_bad_exit =
                    wording.signs.has(Sign::BadExit).then_some(line).or(survey.last_bad_exit);
            }
            if wording.signs.has(Sign::Tally) {
                survey.tallies.push(line);
            }
            if wording.signs.has(Sign::Failure) {
                for near in line.saturating_sub(1)..census.len().min(line + 3) {
                    let known = &mut has_cause[census.wording(near).pattern];
                    if !*known && survey.is_cause(near) {
                        *known = true;
                        survey.causes.push(near);
                    }
                }
            }
        }
        survey.causes.sort_unstable();
        survey
    }

    /// Whether the line says what went wrong, and not just that something did, or where.
    pub fn is_cause(&self, line: usize) -> bool {
        const NEVER: Signs =
            Signs::of(&[Sign::Tally, Sign::BadExit, Sign::Frame, Sign::Blank, Sign::Banner, Sign::Failed]);
        let signs = self.census.signs(line);
        let is_error = signs.has_any(Signs::of(&[Sign::Error, Sign::Exception]));
        let is_assertion = signs.has(Sign::Failure) && signs.has(Sign::Expectation);
        let says_why = is_error || is_assertion;
        !signs.has_any(NEVER) && (says_why && !signs.has(Sign::Announcing) || self.explains(line))
    }

    /// Whether the line goes on from a failure, or is what a test printed just before it failed.
    fn explains(&self, line: usize) -> bool {
        let census = self.census;
        let own = census.wording(line);
        let above = (line.saturating_sub(2)..line).rfind(|&above| !census.signs(above).has(Sign::Blank));
        let goes_on = above.map(|above| census.wording(above)).is_some_and(|above| {
            let is_deeper = own.indent > above.indent && above.signs.has(Sign::Failed);
            above.signs.has(Sign::Failure) && (above.signs.has(Sign::Announcing) || is_deeper)
        });
        let leads_up = own.signs.has(Sign::Place)
            && line + 1 < census.len()
            && census.signs(line + 1).has(Sign::Failed)
            && own.indent > census.wording(line + 1).indent;
        (goes_on || leads_up) && !own.signs.has_any(Signs::of(&[Sign::Failed, Sign::Success, Sign::Unspaced]))
    }

    /// In order.
    pub fn candidates(&self) -> Vec<usize> {
        let lines = self.census.len();
        let mut candidates = self.likeliest(&self.causes, MAX_CAUSES);
        candidates.extend(lines.saturating_sub(LINES_BEFORE_AN_END)..lines);
        let first_bad_exit =
            self.exits.iter().copied().find(|&line| self.census.signs(line).has(Sign::BadExit));
        let ends = [first_bad_exit, self.last_bad_exit].into_iter().flatten();
        candidates.extend(ends.flat_map(|end| end.saturating_sub(LINES_BEFORE_AN_END)..=end));
        let mut anchors = self.likeliest(&self.anchors, MAX_ANCHORS);
        anchors.sort_unstable();
        let mut next = 0;
        for anchor in anchors {
            let start = anchor.saturating_sub(LINES_BEFORE).max(next);
            next = lines.min(anchor + LINES_AFTER + 1);
            candidates.extend(start..next);
        }
        candidates.sort();
        candidates.dedup();
        candidates.retain(|&line| !self.census.signs(line).has(Sign::Blank));
        candidates
    }

    /// The best of these lines, judged without their neighbours.
    fn likeliest(&self, lines: &[usize], most: usize) -> Vec<usize> {
        if lines.len() <= most {
            return lines.to_vec();
        }
        let alone = |line: usize| {
            let mut signs = [Signs::NONE; NEIGHBOURHOODS];
            signs[0] = self.census.signs(line);
            Features { signs, measures: self.measures(line) }.score()
        };
        let mut scored: Vec<_> = lines.iter().map(|&line| (alone(line), line)).collect();
        scored.select_nth_unstable_by(most, |one, other| other.0.total_cmp(&one.0).then(one.1.cmp(&other.1)));
        scored[..most].iter().map(|&(_, line)| line).collect()
    }

    pub fn features(&self, line: usize) -> Features {
        let census = self.census;
        let union =
            |lines: std::ops::Range<usize>| lines.fold(Signs::NONE, |all, line| all | census.signs(line));
        let above = union(line.saturating_sub(NEIGHBOURS)..line);
        let below = union(line + 1..census.len().min(line + 1 + NEIGHBOURS));
        Features { signs: [census.signs(line), above, below], measures: self.measures(line) }
    }

    /// In the order of [`MEASURES`]. Each is roughly between 0 and 1.
    fn measures(&self, line: usize) -> [f32; MEASURES.len()] {
        let census = self.census;
        let size = |count: usize| count.max(1).ilog2() as f32 / 8.0;
        let flag = |is_so: bool| f32::from(u8::from(is_so));
        // For the next of these lines: how near it is on two scales if it has the sign, and whether it lacks it.
        let ahead = |lines: &[usize], bad: Sign| match lines.get(lines.partition_point(|&other| other < line))
        {
            Some(&next) if census.signs(next).has(bad) => {
                let nearness = |scale: f32| scale / (scale + (next - line) as f32);
                [nearness(10.0), nearness(200.0), 0.0]
            }
            next => [0.0, 0.0, flag(next.is_some())],
        };
        let exit = ahead(&self.exits, Sign::BadExit);
        let tally = ahead(&self.tallies, Sign::Failure);
        let previous_exit = self.exits[..self.exits.partition_point(|&exit| exit < line)].last();
        let pattern = census.pattern(line);
        [
            size(pattern.count),
            size(census.wording(line).count),
            size(pattern.wordings),
            flag(pattern.first == line),
            size(census.len() - line),
            exit[0],
            exit[1],
            exit[2],
            flag(previous_exit.is_some_and(|&exit| census.signs(exit).has(Sign::BadExit))),
            flag(self.last_bad_exit.is_some_and(|exit| exit < line)),
            tally[0],
            tally[1],
            tally[2],
            flag(self.explains(line)),
            flag(self.is_cause(line)),
        ]
    }
}
