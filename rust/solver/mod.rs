//! Finds the parameters of least loss, for many problems at once.
//!
//! A coarse grid picks a start, and a quick first pass settles the problems that leave no doubt. For the
//! rest Levenberg-Marquardt descends from there, and from a rival start in each region that comes close.

mod descent;
mod evolution;
mod grid;
mod loss;
mod newton;
mod pool;
mod refit;
mod search;
mod settings;
mod shape;
mod step;

use std::sync::{Arc, OnceLock};

use pulp::Arch;

use crate::circuit::{Circuit, TooLarge};
use crate::lanes::{Float, Frames, LANES, Row};
use crate::models::Model;
use descent::Descent;
use grid::Grid;
use loss::{Loss, Recorded};
use newton::Newton;
pub use refit::Optima;
pub use settings::Effort;
use shape::{Problems, Shape};

pub(crate) fn tune(name: &'static str, default: f64) -> f64 {
    static SET: OnceLock<Vec<(String, f64)>> = OnceLock::new();
    let set = SET.get_or_init(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("T_")?.to_owned(), v.parse().ok()?)))
            .collect()
    });
    set.iter().find(|entry| entry.0 == name).map_or(default, |entry| entry.1)
}

pub(crate) fn count(problems: usize, jobs: usize) {
    if tune("COUNT", 0.0) > 0.0 {
        eprintln!("COUNT {problems} {jobs}");
    }
}

/// A value outside 0 to 1, a weight that is negative or not finite, or a problem with no weight.
#[derive(Debug, PartialEq, Eq)]
pub struct InvalidProblem;

/// Fits one model under one loss.
pub struct Solver {
    shape: Shape,
    arch: Arch,
    double: Descent<f64>,
    /// None for a model whose slopes are finite differences.
    single: Option<(Descent<f32>, Newton)>,
    /// The loss with no derivatives, for a model that evolution must finish.
    plain_loss: Option<Loss<f64>>,
    starts: Arc<Starts>,
}

/// The grids of a model, which do not depend on the loss.
struct Starts {
    first: Grid,
    rivals: [OnceLock<Grid>; 2],
}

impl Solver {
    /// A solver of squared error, for problems with one value for each of the model's queries.
    pub fn new(model: Arc<Model>, arch: Arch) -> Result<Self, TooLarge> {
        let queries: Vec<usize> = (0..model.columns.len()).collect();
        Self::build(Shape::new(model, None, &queries), None, arch)
    }

    /// A solver of the same model for which errors beyond `delta` count linearly. Its problems have a value
    /// for each of `queries`, among which a query may recur.
    pub fn huber(&self, delta: f64, queries: &[usize]) -> Result<Self, TooLarge> {
        Self::build(
            Shape::new(self.shape.model.clone(), Some(delta), queries),
            Some(self.starts.clone()),
            self.arch,
        )
    }

    fn build(shape: Shape, starts: Option<Arc<Starts>>, arch: Arch) -> Result<Self, TooLarge> {
        let (circuit, model) = (Circuit::default(), &shape.model);
        let loss = Recorded::new(&circuit, &shape)?;
        let single = || Ok((Descent::new(&shape, &loss, arch)?, Newton::new(&shape, &loss.matters, arch)?));
        let first = || Arc::new(Starts { first: settings::first_starts(model), rivals: Default::default() });
        Ok(Self {
            double: Descent::new(&shape, &loss, arch)?,
            single: model.is_circuit().then(single).transpose()?,
            plain_loss: model.has_kinks().then(|| loss.compile(&shape, false, arch)).transpose()?,
            starts: starts.unwrap_or_else(first),
            shape,
            arch,
        })
    }

    /// The model that it fits.
    pub fn model(&self) -> &Model {
        &self.shape.model
    }

    /// How many problems to fit in one call: enough to fill the lanes, and few enough to stop at once.
    pub fn batch(&self, effort: Effort) -> usize {
        let work = self.shape.terms() * self.model().size().pow(2);
        match effort {
            _ if self.model().has_kinks() => LANES,
            Effort::Standard => (400_000 / work).clamp(128, 4096).next_multiple_of(LANES),
            Effort::Thorough => LANES,
        }
    }

    /// Writes the best parameters for each run of `values` and `weights` to `fitted`.
    pub fn fit(
        &self,
        values: &[f64],
        weights: &[f64],
        fitted: &mut [f64],
        effort: Effort,
    ) -> Result<(), InvalidProblem> {
        let (width, size) = (self.shape.places.len(), self.model().size());
        let passes = effort == Effort::Standard
            && self.single.is_some()
            && self.shape.delta.is_none()
            && !self.model().has_kinks();
        if !passes {
            let (problems, starts) = self.load(values, weights)?;
            let wide = effort == Effort::Thorough || self.model().size() < 5;
            fitted.copy_from_slice(&self.search(&problems, &starts, effort, wide).best.points);
            return Ok(());
        }
        let left = self.arch.dispatch(
            #[inline(always)]
            || self.first_pass(values, weights, fitted),
        )?;
        // Where several queries are missing, rival optima are many and narrow.
        let missing =
            |&at: &usize| weights[at * width..][..width].iter().filter(|&&weight| weight == 0.0).count();
        let (sparse, full): (Vec<usize>, Vec<usize>) =
            left.into_iter().partition(|at| missing(at) > (width / 8).max(1));
        for (left, wide) in [(full, false), (sparse, true)] {
            for left in left.chunks(256) {
                let pick = |rows: &[f64], width| {
                    left.iter().flat_map(|at| &rows[at * width..][..width]).copied().collect::<Vec<_>>()
                };
                let problems = self.load(&pick(values, width), &pick(weights, width))?.0;
                let found = self.search(&problems, &pick(fitted, size), effort, wide);
                for (index, problem) in left.iter().enumerate() {
                    fitted[problem * size..][..size].copy_from_slice(found.best.point(index));
                }
            }
        }
        Ok(())
    }

    /// Writes where Newton's steps lead for every problem, and lists those that they do not settle.
    #[inline(always)]
    fn first_pass(
        &self,
        values: &[f64],
        weights: &[f64],
        fitted: &mut [f64],
    ) -> Result<Vec<usize>, InvalidProblem> {
        let (shape, rows, (single, newton)) =
            (&self.shape, &self.shape.rows, self.single.as_ref().expect("a circuit"));
        let (width, size) = (shape.places.len(), shape.model.size());
        let count = values.len() / width;
        let mut frames = Frames::new(count.div_ceil(LANES).min(tune("GROUP", 4.0) as usize), rows.depth);
        let mut given = [vec![Row::splat(1.0); width], vec![Row::splat(1.0); width]];
        let (all, mut chosen, mut space, mut left) = (frames.all(), Vec::new(), Vec::new(), Vec::new());
        let mut totals = vec![Row::splat(0.0); all.len()];
        for first in (0..count).step_by(LANES * all.len().max(1)) {
            let blocks = (first..count).step_by(LANES).map(|first| first..count.min(first + LANES));
            let group = &all[..blocks.len().min(all.len())];
            for (&frame, block) in group.iter().zip(blocks.clone()) {
                let numbers = block.start * width..block.end * width;
                turn(&values[numbers.clone()], &weights[numbers], &mut given)?;
                totals[frame] = shape.merge(&given[1], &given[0], &mut frames[frame]);
                let best = self.starts.first.scan(shape, &frames[frame], &mut space, self.arch)[0];
                (0..LANES).for_each(|lane| {
                    frames.write(
                        frame * LANES + lane,
                        rows.trial.start,
                        self.starts.first.point(0, best.0[lane]),
                    )
                });
            }
            group.clone_into(&mut chosen);
            newton.descend(shape, single.loss(), &mut frames, &mut chosen, 1e-9);
            newton.doubt(&mut frames, group);
            for (&frame, block) in group.iter().zip(blocks) {
                let (total, frame) = (&totals[frame], &frames[frame]);
                for (k, (row, bounds)) in
                    frame[rows.target.clone()].iter().zip(&shape.model.bounds).enumerate()
                {
                    // Single precision puts a bound a little outside the true one.
                    let row = Row::<f64>::from_fn(|lane| bounds.clamp(row.get(lane)));
                    fitted[block.start * size..block.end * size]
                        .chunks_exact_mut(size)
                        .zip(row.0)
                        .for_each(|(fit, value)| fit[k] = value);
                }
                let usable = |lane: usize| (1e-15 < total.0[lane]) & (total.0[lane] < 1e15);
                let unsettled = Row::<f32>::from_fn(|lane| {
                    f32::from_bool(frame[rows.running].0[lane].to_bool() | !usable(lane))
                });
                left.extend(
                    unsettled.true_lanes().map(|lane| block.start + lane).filter(|&problem| problem < count),
                );
            }
        }
        Ok(left)
    }

    /// Checks and merges problems in double precision, and picks a first start for each.
    fn load(&self, values: &[f64], weights: &[f64]) -> Result<(Problems, Vec<f64>), InvalidProblem> {
        let (shape, width) = (&self.shape, self.shape.places.len());
        let mut given = [vec![Row::splat(1.0); width], vec![Row::splat(1.0); width]];
        let (mut problems, mut starts, mut space) = (Problems::new(shape), Vec::new(), Vec::new());
        let mut terms = vec![Row::<f64>::splat(0.0); 2 * shape.terms()];
        for (values, weights) in values.chunks(LANES * width).zip(weights.chunks(LANES * width)) {
            turn(values, weights, &mut given)?;
            let totals = shape.merge(&given[1], &given[0], &mut terms);
            let single: Vec<Row<f32>> = terms.iter().map(Row::cast).collect();
            let best = self.starts.first.scan(shape, &single, &mut space, self.arch)[0];
            for lane in 0..values.len() / width {
                (1e-290..=1e290).contains(&totals.0[lane]).then_some(()).ok_or(InvalidProblem)?;
                problems.push(&terms, lane);
                starts.extend(self.starts.first.point(0, best.0[lane]));
            }
        }
        Ok((problems, starts))
    }

    fn rival_starts(&self, wide: bool) -> &Grid {
        self.starts.rivals[usize::from(wide)].get_or_init(|| settings::rival_starts(self.model(), wide))
    }
}

/// Copies each problem's values and weights into a lane of `rows`.
#[inline(always)]
fn turn<T: Float>(
    values: &[f64],
    weights: &[f64],
    rows: &mut [Vec<Row<T>>; 2],
) -> Result<(), InvalidProblem> {
    let mut valid = true;
    for (&value, &weight) in values.iter().zip(weights) {
        valid &= (0.0 <= value) & (value <= 1.0) & (0.0 <= weight);
    }
    let width = rows[0].len();
    for (numbers, rows) in [values, weights].into_iter().zip(rows) {
        for (lane, problem) in (0..LANES).zip(numbers.chunks_exact(width)) {
            rows.iter_mut().zip(problem).for_each(|(row, &number)| row.set(lane, number));
        }
    }
    valid.then_some(()).ok_or(InvalidProblem)
}
