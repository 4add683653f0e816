//! The search for the global optimum: one descent, then its rivals from other regions.

use super::pool::Job;
use super::settings::{Effort, bar};
use super::shape::{Fits, Problems};
use super::{Solver, evolution};
use crate::lanes::{Frames, LANES, Row, keep_rows_whole, set_bits, vectorised};

/// Where a descent in single precision ends, as the loss that its next step promises to remove.
pub const ROUGH: f64 = 1e-8;

/// The best fit of each problem, and where each of its rival descents ended.
pub struct Found {
    pub best: Fits,
    pub rivals: Fits,
    /// The problem of each rival, in rising order.
    pub owners: Vec<usize>,
}

impl Found {
    /// The rivals of `problem`, best first.
    pub fn rivals_of(&self, problem: usize) -> Vec<usize> {
        let [first, end] = [problem, problem + 1].map(|at| self.owners.partition_point(|&owner| owner < at));
        let mut rivals: Vec<usize> = (first..end).collect();
        rivals.sort_unstable_by_key(|&rival| self.rivals.losses[rival].to_bits());
        rivals
    }
}

impl Solver {
    /// Searches from a first fit of each problem, which is a mere start if its loss is infinite. Rivals
    /// explore in single precision and give up early, but for those of the first `patient` problems. Only the
    /// winner is refined to the full.
    pub(super) fn search(
        &self,
        problems: &Problems,
        first: Fits,
        effort: Effort,
        wide: bool,
        patient: usize,
    ) -> Found {
        let (shape, tolerance) = (&self.shape, if effort == Effort::Thorough { 1e-17 } else { 1e-10 });
        // Where there are kinks no descent gets to the optimum, and evolution does the refining.
        let (patient, rough) = if shape.model.has_kinks() { (0, 1e-6) } else { (patient, ROUGH) };
        let descend = |jobs: &[Job], known: Option<&Fits>| {
            let (slow, quick) = jobs.split_at(jobs.partition_point(|job| job.problem < patient));
            self.double.run(shape, problems, slow, None, 1e-10).chain(match &self.single {
                Some((single, _)) => single.run(shape, problems, quick, known, rough),
                None => self.double.run(shape, problems, quick, known, rough),
            })
        };
        let (mut best, mut jobs) = (first.clone(), self.each_from(&first.points));
        jobs.retain(|job| first.losses[job.problem] == f64::INFINITY);
        let ends = descend(&jobs, None);
        jobs.iter().enumerate().for_each(|(end, job)| best.improve(job.problem, &ends, end));
        let jobs = self.rivals(problems, &best, effort, wide);
        let rivals = descend(&jobs, Some(&best));
        let owners: Vec<usize> = jobs.iter().map(|job| job.problem).collect();
        owners.iter().enumerate().for_each(|(rival, &problem)| best.improve(problem, &rivals, rival));
        let best = self.double.run(shape, problems, &self.each_from(&best.points), None, tolerance);

        let mut found = Found { best, rivals, owners };
        if let Some(loss) = &self.plain_loss {
            for problem in 0..problems.len() {
                let finished =
                    evolution::finish(shape, loss, problems.terms(problem), &found, problem, tolerance);
                found.best.improve(problem, &finished, 0);
            }
        }
        found
    }

    /// A start in the middle of the range for each of `problems`.
    pub(super) fn middles(&self, problems: &Problems) -> Fits {
        Fits::at(self.model().middle().repeat(problems.len()), self.model().size())
    }

    /// A job for each problem, from its run of `starts`.
    pub(super) fn each_from<'a>(&self, starts: &'a [f64]) -> Vec<Job<'a>> {
        starts
            .chunks(self.shape.model.size())
            .enumerate()
            .map(|(problem, start)| Job { problem, start })
            .collect()
    }

    /// A start in each region that comes close to a problem's fit, problem after problem.
    fn rivals(&self, problems: &Problems, fits: &Fits, effort: Effort, wide: bool) -> Vec<Job<'_>> {
        // A thorough search tries both choices of starts, so it never does worse than a standard one.
        let choices = if effort == Effort::Thorough { &[true, false][..] } else { &[wide] };
        let (shape, bar) = (&self.shape, bar(&self.shape, effort, wide));
        let mut scans: Vec<_> =
            choices.iter().map(|&wide| (self.rival_starts(wide), vec![], vec![])).collect();
        let (mut frames, mut jobs) =
            (Frames::new(1, 2 * shape.terms()), Vec::with_capacity(16 * problems.len()));
        for first in (0..problems.len()).step_by(LANES) {
            let (block, mut best) = (first..problems.len().min(first + LANES), Row::<f32>::splat(0.0));
            for problem in block.clone() {
                frames.write(problem - first, 0, problems.terms(problem));
                best.set(problem - first, fits.losses[problem]);
            }
            for (grid, errors, close) in &mut scans {
                let errors = grid.scan(shape, &frames[0], errors, self.arch);
                // The grid knows only squared error, so under Huber's loss its own best point sets the bar.
                if shape.delta.is_some() {
                    best =
                        errors.iter().fold(errors[0], |a, b| Row::from_fn(|lane| a.0[lane].min(b.0[lane])));
                }
                vectorised(
                    self.arch,
                    #[inline(always)]
                    || mark_below(errors, Row(best.0.map(bar)), close),
                );
            }
            for (lane, problem) in block.enumerate() {
                for (grid, errors, close) in &scans {
                    for (word, close) in close.iter().enumerate() {
                        for region in set_bits(close[lane]).map(|bit| 32 * word + bit) {
                            jobs.push(Job { problem, start: grid.point(region, errors[region].0[lane]) });
                        }
                    }
                }
            }
        }
        jobs
    }
}

/// For every 32 `rows`, gives each lane a bit for each row that is below `bar`.
#[inline(always)]
fn mark_below(rows: &[Row<f32>], bar: Row<f32>, marks: &mut Vec<[u32; LANES]>) {
    marks.clear();
    for rows in rows.chunks(32) {
        let mut words = [0; LANES];
        for (bit, row) in rows.iter().enumerate() {
            keep_rows_whole();
            (0..LANES).for_each(|lane| words[lane] |= u32::from(row.0[lane] < bar.0[lane]) << bit);
        }
        marks.push(words);
    }
}
