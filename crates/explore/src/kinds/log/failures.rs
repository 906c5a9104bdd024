//! The lines that tell what went wrong: the verdict, the distinct causes, and the lines that explain them.

use std::cmp::Reverse;
use std::ops::Range;

use super::census::Census;
use super::score::Survey;
use super::signs::{self, Sign, Signs};

const BAD: Signs = Signs::of(&[Sign::Failure, Sign::BadExit]);
const VERDICTS: Signs = Signs::of(&[Sign::Tally, Sign::BadExit, Sign::GoodExit]);
/// A verdict is among so many of the last tallies or exits.
const MAX_VERDICTS: usize = 200;
/// An exception ended the program if it is among so many last lines.
const CRASH_LINES: usize = 40;
/// Where no run failed, a line explains only a failure that is at most so many lines above it.
/// One with a time of its own is a new message, and explains only the line just before it.
const REACH: usize = 6;
/// How far below the best score a cause may be.
const CAUSE_MARGIN: f32 = 1.5;
/// Each doubling of the failed tests or places widens that margin by this, and a cause gains it for each doubling of its own.
const CAUSE_STEP: f32 = 0.5;
/// How far below the best score any line may be.
const MARGIN: f32 = 5.0;
/// The lines before and after a main failure that are its report, and the most that being near one adds to a score.
const REPORT: (usize, usize) = (2, 8);
const NEARNESS: f32 = 2.5;
/// A line loses this for each better one of its pattern, and that for each better name of a failed test.
const REPEAT_COST: f32 = 0.5;
const NAME_COST: f32 = 0.2;
/// So many failed tests are named before any line is shown for its score.
pub const MAX_FAILED_TESTS: usize = 4;
const MAX_NAMES: u8 = 8;
const MAX_LISTED: usize = 4;
const MAX_OF_A_WORDING: u8 = 3;

#[derive(Clone, Copy)]
struct Scored {
    line: usize,
    score: f32,
}

pub struct Failures<'a> {
    census: &'a Census<'a>,
    survey: &'a Survey<'a>,
    /// A tally or an exit status says that the run failed. A service's log has neither.
    pub has_failed: bool,
    /// The candidates that may bear on a failure, best first.
    ranked: Vec<Scored>,
    /// The first line of each distinct cause, the likeliest cause first.
    pub causes: Vec<usize>,
    /// The line most likely to say what went wrong.
    pub lead: Option<usize>,
}

impl<'a> Failures<'a> {
    pub fn of(census: &'a Census<'a>, survey: &'a Survey<'a>) -> Self {
        let mut failures =
            Self { census, survey, has_failed: false, ranked: vec![], causes: vec![], lead: None };
        failures.has_failed = failures.verdict().iter().any(|&line| failures.is_bad(line));
        failures.ranked = failures.rank();
        failures.causes = failures.distinct_causes();
        let likeliest = failures.causes.first().or(failures.ranked.first().map(|best| &best.line)).copied();
        failures.lead = failures.crash().filter(|_| !failures.has_failed).or(likeliest);
        failures
    }

    fn is_bad(&self, line: usize) -> bool {
        self.census.signs(line).has_any(BAD)
    }

    /// The last tally and an exit status. Those that report a failure are preferred.
    pub fn verdict(&self) -> Vec<usize> {
        let census = self.census;
        // A service may log counts and statuses all day long, and those are no verdict.
        let is_verdict = |line: &usize| {
            census.pattern(*line).count * 20 <= census.len().max(20)
                && !signs::is_logged(census.content(*line))
        };
        let last = |lines: &[usize]| {
            let latest = || lines.iter().copied().rev().take(MAX_VERDICTS);
            latest().filter(|&line| self.is_bad(line)).find(is_verdict).or_else(|| latest().find(is_verdict))
        };
        let tally = last(&self.survey.tallies);
        // The status that the lead led to is of the command that failed. Later ones only pass it on.
        let after_lead = |line: &usize| {
            self.has_failed && self.lead.is_some_and(|lead| lead <= *line) && self.is_bad(*line)
        };
        let exit = self.survey.exits.iter().copied().find(after_lead).or_else(|| last(&self.survey.exits));

        let mut verdict: Vec<_> = tally.into_iter().chain(exit).collect();
        if verdict.iter().any(|&line| self.is_bad(line)) {
            verdict.retain(|&line| self.is_bad(line));
        }
        // Some runners give each count a line of its own.
        let above =
            tally.filter(|line| verdict.contains(line)).map_or(0..0, |line| line.saturating_sub(2)..line);
        verdict.extend(above.filter(|&line| census.signs(line).has(Sign::Tally) && !self.is_bad(line)));
        verdict
    }

    /// An exception that the text ends with.
    pub fn crash(&self) -> Option<usize> {
        let last_lines = self.census.len().saturating_sub(CRASH_LINES)..self.census.len();
        let line = last_lines.rev().find(|&line| self.census.signs(line).has(Sign::Exception))?;
        (self.survey.is_cause(line) && !self.census.pattern(line).is_common()).then_some(line)
    }

    fn rank(&self) -> Vec<Scored> {
        let census = self.census;
        let bears = |&line: &usize| {
            let is_routine = census.pattern(line).count * 10 > census.len().max(100);
            let reach = if census.signs(line).has(Sign::Timed) { 1 } else { REACH };
            let follows_failure = || (line.saturating_sub(reach)..line).any(|above| self.is_bad(above));
            self.is_bad(line)
                || !is_routine && (self.has_failed || follows_failure())
                || self.survey.is_cause(line)
        };
        let scored = |line: usize| Scored { line, score: self.survey.features(line).score() };
        best_first(self.survey.candidates().into_iter().filter(bears).map(scored).collect())
    }

    fn distinct_causes(&self) -> Vec<usize> {
        let census = self.census;
        let mut first_of_pattern = vec![None; census.patterns.len()];
        let mut failed_tests = 1;
        for wording in census.wordings.iter().filter(|wording| wording.signs.has(Sign::Failure)) {
            failed_tests += if wording.signs.has_any(Signs::of(&[Sign::Failed, Sign::Place])) {
                wording.count
            } else {
                0
            };
            // With no verdict there are no names of failed tests to pass over, and every failure is a cause.
            if !self.has_failed {
                first_of_pattern[wording.pattern].get_or_insert(wording.first);
            }
        }
        for &line in &self.survey.causes {
            first_of_pattern[census.wording(line).pattern] = Some(line);
        }
        // A run that failed also prints errors that had no part in that.
        let margin = CAUSE_MARGIN + CAUSE_STEP * failed_tests.ilog2() as f32;
        let least =
            self.ranked.first().filter(|_| self.has_failed).map_or(f32::MIN, |best| best.score - margin);
        let cause = |scored: &Scored| {
            let line = first_of_pattern[census.wording(scored.line).pattern].take()?;
            let tests = census.pattern(line).count.min(failed_tests);
            Some(Scored { line, score: scored.score + CAUSE_STEP * tests.ilog2() as f32 })
        };
        let causes = best_first(self.ranked.iter().filter_map(cause).collect());
        causes.iter().take_while(|cause| cause.score >= least).map(|cause| cause.line).collect()
    }

    /// The commonest failure, cause and trouble, whatever their scores. They may be the same.
    pub fn commonest(&self) -> impl Iterator<Item = usize> {
        let census = self.census;
        let commonness = |line: &usize| (census.pattern(*line).count, Reverse(*line));
        let is_failure = |line: &usize| census.signs(*line).has(Sign::Failure);
        let firsts = || census.patterns.iter().map(|pattern| pattern.first);
        let failure = firsts().filter(is_failure).max_by_key(commonness);
        // Services often log a failure in plain words, as in `login failed`.
        let is_trouble = |line: &usize| is_failure(line) || census.signs(*line).has(Sign::Trouble);
        let trouble = firsts().filter(is_trouble).max_by_key(commonness).filter(|_| !self.has_failed);
        let is_sure = |line: &usize| is_failure(line) || self.causes.contains(line);
        let cause = self.survey.causes.iter().copied().filter(is_sure).max_by_key(commonness);
        [failure, cause, trouble].into_iter().flatten().filter(|&line| census.pattern(line).count > 2)
    }

    /// The lines that name something that failed, best first.
    pub fn names(&self) -> impl Iterator<Item = usize> {
        self.ranked.iter().map(|scored| scored.line).filter(|&line| is_name(self.census.signs(line)))
    }

    /// The nearest line that says where a cause arose, which may be the cause itself.
    pub fn place(&self, cause: usize) -> Option<usize> {
        let near =
            [0, 1, -1, 2, 3, -2, -3].into_iter().filter_map(|distance| cause.checked_add_signed(distance));
        near.filter(|&line| line < self.census.len()).find(|&line| self.census.signs(line).has(Sign::Place))
    }

    /// If a cause opens a short list that a failure announces, the other items. Together they are the reason.
    pub fn listed_with(&self, cause: usize) -> Range<usize> {
        let census = self.census;
        let indent = census.wording(cause).indent;
        let above = cause.checked_sub(1).map(|line| census.wording(line));
        let opens_list =
            above.is_some_and(|above| above.signs.has(Sign::Announcing) && above.indent < indent);
        let is_item = |&line: &usize| opens_list && census.wording(line).indent == indent;
        let others = (cause + 1..census.len()).take_while(is_item).take(MAX_LISTED).count();
        if others < MAX_LISTED { cause + 1..cause + 1 + others } else { 0..0 }
    }

    /// The lines that are worth room after the causes, best first. `is_new`: no line like this one is shown yet.
    pub fn explanations(&self, is_new: impl Fn(usize) -> bool) -> Vec<usize> {
        let census = self.census;
        let Some(best) = self.ranked.first() else { return Vec::new() };
        let first_test = self.names().take(MAX_FAILED_TESTS).min();
        let centres: Vec<_> = self
            .causes
            .iter()
            .copied()
            .take(2)
            .chain(self.lead)
            .chain([best.line])
            .chain(first_test)
            .collect();
        let is_in_report = |line: usize| {
            centres.iter().any(|&centre| centre <= line + REPORT.0 && line <= centre + REPORT.1)
        };
        let mut of_pattern = vec![0_u16; census.patterns.len()];
        let mut of_wording = vec![0; census.wordings.len()];
        let mut names = 0;
        let mut worthy = Vec::new();
        for &Scored { line, score } in &self.ranked {
            let signs = census.signs(line);
            let repeats = &mut of_pattern[census.wording(line).pattern];
            let copies = &mut of_wording[census.wording_number(line)];
            let is_common = census.pattern(line).is_common() && !signs.has(Sign::Frame);
            // A report mostly follows its first line.
            let distance = |&centre: &usize| if line < centre { 3 * (centre - line) } else { line - centre };
            let distance = centres.iter().map(distance).min().unwrap_or_default();
            let mut score = score + NEARNESS * 12.0 / (12 + distance) as f32;
            if !is_in_report(line) || is_common && signs.has(Sign::Failure) {
                let is_spare = is_common && (*repeats > 0 || !is_new(line))
                    || *copies == MAX_OF_A_WORDING
                    || is_name(signs) && names == MAX_NAMES;
                if is_spare {
                    continue;
                }
                score -= REPEAT_COST * f32::from(*repeats) + NAME_COST * f32::from(names);
                *copies += 1;
                names += u8::from(is_name(signs));
            }
            *repeats += 1;
            worthy.extend((score >= best.score - MARGIN).then_some(Scored { line, score }));
        }
        best_first(worthy).into_iter().map(|scored| scored.line).collect()
    }
}

fn is_name(signs: Signs) -> bool {
    signs.has(Sign::Failed) && !signs.has_any(VERDICTS) && !signs.has(Sign::Unspaced)
}

fn best_first(mut lines: Vec<Scored>) -> Vec<Scored> {
    lines.sort_by(|one, other| other.score.total_cmp(&one.score));
    lines
}
