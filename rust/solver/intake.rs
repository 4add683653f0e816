//! Checks problems that lie one after another, and turns them to lie side by side.

use pulp::Arch;

use super::InvalidProblem;
use super::shape::{Problems, Shape};
use crate::lanes::{Float, LANES, Row, Turner, vectorised};

pub struct Intake<'a, T> {
    pub shape: &'a Shape,
    /// The weights, and the values.
    given: [&'a [f64]; 2],
    /// One frame of each, turned, and one in this precision before it is turned.
    turned: [Vec<Row<T>>; 2],
    flat: Vec<T>,
    turner: Turner<T>,
}

impl Intake<'_, f64> {
    /// Every problem, checked in full and merged.
    pub fn problems(
        shape: &Shape,
        values: &[f64],
        weights: &[f64],
        arch: Arch,
    ) -> Result<Problems, InvalidProblem> {
        let (mut intake, mut problems) = (Intake::<f64>::new(shape, values, weights), Problems::new(shape));
        let mut terms = vec![Row::splat(0.0); 2 * shape.terms()];
        for first in (0..intake.len()).step_by(LANES) {
            let totals = vectorised(
                arch,
                #[inline(always)]
                || intake.read(first, &mut terms),
            )?;
            for lane in 0..LANES.min(intake.len() - first) {
                (1e-290..=1e290).contains(&totals.0[lane]).then_some(()).ok_or(InvalidProblem)?;
                problems.push(&terms, lane);
            }
        }
        Ok(problems)
    }
}

impl<'a, T: Float> Intake<'a, T> {
    pub fn new(shape: &'a Shape, values: &'a [f64], weights: &'a [f64]) -> Self {
        let width = shape.places.len();
        let turned = [(); 2].map(|()| vec![Row::splat(0.0); width]);
        Self {
            shape,
            given: [weights, values],
            turned,
            flat: vec![T::from_f64(1.0); LANES * width + 3],
            turner: Turner::new(width),
        }
    }

    /// How many problems there are.
    pub fn len(&self) -> usize {
        self.given[0].len() / self.shape.places.len()
    }

    /// Begins `frame` with the terms of the problems from `first` on, and gives their total weights. Spare
    /// lanes hold numbers from earlier problems.
    #[inline(always)]
    pub fn read(&mut self, first: usize, frame: &mut [Row<T>]) -> Result<Row<T>, InvalidProblem> {
        let (width, mut valid) = (self.shape.places.len(), true);
        for ((numbers, rows), most) in self.given.iter().zip(&mut self.turned).zip([f64::INFINITY, 1.0]) {
            // A number from 0 to `most` has bits in that order too, and they are quicker to check.
            let (numbers, mut signs) =
                (&numbers[first * width..numbers.len().min((first + LANES) * width)], 0);
            for (flat, &number) in self.flat.iter_mut().zip(numbers) {
                signs |= number.to_bits() | most.to_bits().wrapping_sub(number.to_bits());
                *flat = T::from_f64(number);
            }
            valid &= signs >> 63 == 0 || numbers.iter().all(|number| (0.0..=most).contains(number));
            self.turner.turn(&self.flat, |lane| lane * width, rows);
        }
        let total = self.shape.merge(&self.turned[0], &self.turned[1], frame);
        valid.then_some(total).ok_or(InvalidProblem)
    }

    /// Asks for the numbers of some problems ahead of time. Waiting for them would take a quarter of the time.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn prefetch(&self, (first, count): (usize, usize)) {
        #[cfg(target_arch = "x86_64")]
        if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
            let width = self.shape.places.len();
            for at in (first * width..(first + count) * width).step_by(8) {
                for numbers in self.given {
                    sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
                        numbers.as_ptr().wrapping_add(at).cast(),
                    );
                }
            }
        }
    }
}
