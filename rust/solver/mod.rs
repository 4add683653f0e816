//! Finds the parameters of least loss, for many problems at once.
//!
//! A quick first pass from the middle of the range settles the problems that leave no doubt. For the rest
//! Levenberg-Marquardt descends from where it ended, and from a rival start in each region that comes close.

mod descent;
mod evolution;
mod first_pass;
mod grid;
mod intake;
mod loss;
mod newton;
mod optima;
mod pool;
mod refit;
mod search;
mod settings;
mod shape;
mod step;

use std::sync::{Arc, OnceLock};

use pulp::Arch;

use crate::circuit::{Circuit, TooLarge};
use crate::lanes::{Kernel, LANES, vectorised};
use crate::models::Model;
use descent::Descent;
use grid::Grid;
use intake::Intake;
use loss::{Loss, Recorded};
use newton::Newton;
pub use optima::Optima;
pub use refit::Resamples;
pub use settings::Effort;
use settings::needs_wide;
use shape::{Fits, Shape};

/// How many frames take a step together: enough to hide the latency of division, and few enough to stay in
/// the L1 cache.
const GROUP: usize = 4;

/// A value outside 0 to 1, a weight that is negative or not finite, or a problem with no weight.
#[derive(Debug, PartialEq, Eq)]
pub struct InvalidProblem;

/// Fits one model under one loss.
pub struct Solver {
    shape: Shape,
    arch: Arch,
    mergers: (Kernel<f32>, Kernel<f64>),
    double: Descent<f64>,
    /// None for a model whose slopes are finite differences.
    single: Option<(Descent<f32>, Newton)>,
    /// The loss with no derivatives, for a model that evolution must finish.
    plain_loss: Option<Loss<f64>>,
    /// The usual and the wide choice of rival starts, which do not depend on the loss.
    grids: Arc<[OnceLock<Grid>; 2]>,
}

impl Solver {
    /// A solver of squared error, for problems with one value for each of the model's queries.
    pub fn new(model: Arc<Model>, arch: Arch) -> Result<Self, TooLarge> {
        let queries: Vec<usize> = (0..model.columns.len()).collect();
        Self::build(Shape::new(model, None, &queries), Arc::default(), arch)
    }

    /// A solver of the same model for which errors beyond `delta` count linearly. Its problems have a value
    /// for each of `queries`, among which a query may recur.
    pub fn huber(&self, delta: f64, queries: &[usize]) -> Result<Self, TooLarge> {
        Self::build(Shape::new(self.shape.model.clone(), Some(delta), queries), self.grids.clone(), self.arch)
    }

    fn build(shape: Shape, grids: Arc<[OnceLock<Grid>; 2]>, arch: Arch) -> Result<Self, TooLarge> {
        let (circuit, model) = (Circuit::default(), &shape.model);
        let loss = Recorded::new(&circuit, &shape)?;
        let single = || Ok((Descent::new(&shape, &loss, arch)?, Newton::new(&shape, &loss.matters, arch)?));
        Ok(Self {
            mergers: (shape.merger(arch)?, shape.merger(arch)?),
            double: Descent::new(&shape, &loss, arch)?,
            single: model.is_circuit().then(single).transpose()?,
            plain_loss: model.has_kinks().then(|| loss.compile(&shape, false, arch)).transpose()?,
            grids,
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
            Effort::Standard => (600_000 / work).clamp(128, 8192).next_multiple_of(LANES),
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
        let (shape, width, size) = (&self.shape, self.shape.places.len(), self.model().size());
        let smooth = shape.delta.is_none() && !shape.model.has_kinks();
        let Some((single, newton)) = self.single.as_ref().filter(|_| smooth && effort == Effort::Standard)
        else {
            let problems = self.problems(values, weights)?;
            let patient = if effort == Effort::Thorough { problems.len() } else { 0 };
            let found = self.search(&problems, self.middles(&problems), effort, true, patient);
            fitted.copy_from_slice(&found.best.points);
            return Ok(());
        };
        let left = vectorised(
            self.arch,
            #[inline(always)]
            || self.first_pass(Intake::new(shape, values, weights), single.loss(), newton, fitted),
        )?;
        let (wide, usual): (Vec<_>, Vec<_>) = left
            .into_iter()
            .partition(|left| needs_wide(&shape.model, left.loss, &weights[left.problem * width..][..width]));
        for (left, wide) in [(usual, false), (wide, true)] {
            for left in left.chunks(256) {
                let pick = |rows: &[f64], width| {
                    let mut picked = Vec::with_capacity(left.len() * width);
                    left.iter().for_each(|left| picked.extend(&rows[left.problem * width..][..width]));
                    picked
                };
                let mut first = Fits::at(pick(fitted, size), size);
                for (loss, left) in first.losses.iter_mut().zip(left).filter(|(_, left)| left.converged) {
                    *loss = left.loss;
                }
                let problems = self.problems(&pick(values, width), &pick(weights, width))?;
                let found = self.search(&problems, first, effort, wide, 0);
                for (index, left) in left.iter().enumerate() {
                    fitted[left.problem * size..][..size].copy_from_slice(found.best.point(index));
                }
            }
        }
        Ok(())
    }

    fn rival_starts(&self, wide: bool) -> &Grid {
        self.grids[usize::from(wide)].get_or_init(|| settings::rival_starts(self.model(), wide))
    }
}
