//! From the sampler's coordinates to one parameter's logit in each lane, and the slopes on the way back.
//!
//! Centred effects mix badly where the ratings say little, and non-centred ones where they say much. Here
//! each effect is measured from where a normal approximation of the likelihood puts it, given the coarser
//! effects and the SDs, in units of its spread there (Papaspiliopoulos, Roberts and Sköld 2007). This is an
//! exact change of variables: a poor approximation costs time, and never changes the posterior.

use std::ops::Range;

/// The prior SD of μ.
const MU_SD: f64 = 1.5;
/// Beyond this, τ grows in step with its coordinate. Growing exponentially, it would make a wall of its prior.
const SHOULDER: f64 = 0.5;

/// One way to group the lanes. The first has a single level, whose effect is μ.
struct Grouping {
    /// Stretches of lanes, each with its level. Empty if every lane is a level of its own.
    runs: Vec<(usize, Range<usize>)>,
    /// For each level, 1 over its number of lanes.
    shares: Vec<f64>,
    /// The later groupings that are nested in this one.
    finer: Vec<usize>,
    /// Where its effects lie among one parameter's coordinates.
    places: Range<usize>,
}

/// The groupings of a cell, from the coarsest to the finest.
pub struct Groupings {
    groupings: Vec<Grouping>,
    pub lanes: usize,
    /// How many effects one parameter has. Its coordinates are those, and then one for each τ.
    pub effects: usize,
}

impl Groupings {
    /// `levels` has each lane's level for each grouping, numbered from 0 without gaps.
    pub fn new(levels: &[Vec<usize>]) -> Self {
        let (lanes, mut effects) = (levels[0].len(), 0);
        let all: Vec<_> = [vec![0; lanes]].into_iter().chain(levels.iter().cloned()).collect();
        let grouping = |(index, levels): (usize, &Vec<usize>)| {
            let mut counts = vec![0.0; levels.iter().max().map_or(0, |last| last + 1)];
            let mut runs: Vec<(usize, Range<usize>)> = Vec::new();
            for run in levels.chunk_by(PartialEq::eq) {
                let start = runs.last().map_or(0, |last| last.1.end);
                runs.push((run[0], start..start + run.len()));
                counts[run[0]] += run.len() as f64;
            }
            runs.retain(|_| counts.len() < lanes);
            let nested = |other: &usize| {
                let mut parents = vec![None; lanes];
                all[*other].iter().zip(levels).all(|(&child, own)| *parents[child].get_or_insert(own) == own)
            };
            effects += counts.len();
            Grouping {
                runs,
                shares: counts.iter().map(|count| 1.0 / count).collect(),
                finer: (index + 1..all.len()).filter(nested).collect(),
                places: effects - counts.len()..effects,
            }
        };
        Self { groupings: all.iter().enumerate().map(grouping).collect(), lanes, effects }
    }

    /// How many coordinates one parameter has.
    pub fn width(&self) -> usize {
        self.effects + self.groupings.len() - 1
    }
}

/// What `forward` leaves for `backward`, for one grouping.
#[derive(Clone, Default)]
struct Scales {
    tau: f64,
    /// Near 0, τ is this multiple of its coordinate, and further out it grows exponentially. It may be
    /// negative, which is the same model, and so 0 is no wall and no funnel.
    knee: f64,
    /// The slope of τ along its coordinate, and that of this slope's logarithm.
    stretch: f64,
    bend: f64,
    /// The variance with which the ratings measure one level's effect.
    noise: f64,
    /// An effect in units of τ is `pull` times what the ratings ask for, plus `spread` times its coordinate.
    pull: f64,
    spread: f64,
    tau_slope: f64,
}

/// The effects on one parameter.
pub struct Effects<'a> {
    groupings: &'a Groupings,
    /// The approximation: the logit that each lane's ratings favour, and 1 over the precision of them all.
    favoured: Vec<f64>,
    variance: f64,
    scales: Vec<Scales>,
    /// For each effect: what its lanes still ask for, and its value in units of τ.
    wanted: Vec<f64>,
    standard: Vec<f64>,
    /// Each lane's logit after `forward`. `backward` wants the likelihood's slopes here.
    pub lanes: Vec<f64>,
}

impl<'a> Effects<'a> {
    pub fn new(groupings: &'a Groupings, favoured: Vec<f64>, precision: f64) -> Self {
        let scales = |grouping: &Grouping| {
            let knee = (grouping.shares.len() as f64 / precision).sqrt().min(1.0);
            Scales { tau: MU_SD, knee, ..Scales::default() }
        };
        let (wanted, standard) = (vec![0.0; groupings.effects], vec![0.0; groupings.effects]);
        let (scales, lanes) = (groupings.groupings.iter().map(scales).collect(), favoured.clone());
        Self { groupings, favoured, variance: 1.0 / precision, scales, wanted, standard, lanes }
    }

    /// The coordinates that give these `taus`.
    pub fn coordinates(&self, taus: &[f64]) -> impl Iterator<Item = f64> {
        self.scales[1..]
            .iter()
            .zip(taus)
            .map(|(scales, tau)| ((tau / SHOULDER).sinh() * SHOULDER / scales.knee).asinh())
    }

    /// μ and each τ, after `forward`.
    pub fn population(&self) -> impl Iterator<Item = f64> {
        [MU_SD * self.standard[0]].into_iter().chain(self.scales[1..].iter().map(|scales| scales.tau.abs()))
    }

    /// Fills `lanes`, and gives the log of the prior density of `position`.
    #[inline(always)]
    pub fn forward(&mut self, position: &[f64]) -> f64 {
        let Groupings { groupings, effects, .. } = self.groupings;
        let (mut prior, mut stretch) = (0.0, 1.0);
        for (scales, coordinate) in self.scales[1..].iter_mut().zip(&position[*effects..]) {
            let grown = 0.5 * coordinate.exp();
            let (sinh, cosh) = (grown - 0.25 / grown, grown + 0.25 / grown);
            let inner = scales.knee / SHOULDER * sinh;
            let root = (1.0 + inner * inner).sqrt();
            scales.tau = SHOULDER * (inner.abs() + root).ln().copysign(inner);
            scales.stretch = scales.knee * cosh / root;
            scales.bend = sinh / cosh - inner * scales.stretch / (SHOULDER * root);
            stretch *= scales.stretch;
            prior -= 0.5 * scales.tau * scales.tau;
        }
        // Until the end, `lanes` holds how far each still is from its favoured logit.
        self.lanes.copy_from_slice(&self.favoured);
        for (index, grouping) in groupings.iter().enumerate() {
            let finer = |&at: &usize| self.scales[at].tau.powi(2) / groupings[at].shares.len() as f64;
            let levels = grouping.shares.len() as f64;
            let noise = levels * (self.variance + grouping.finer.iter().map(finer).sum::<f64>());
            let scales = &mut self.scales[index];
            let (tau, inverse) = (scales.tau, 1.0 / (scales.tau * scales.tau + noise));
            let (pull, spread) = (tau * inverse, (noise * inverse).sqrt());
            (scales.noise, scales.pull, scales.spread, scales.tau_slope) = (noise, pull, spread, 0.0);

            let places = grouping.places.clone();
            let (wanted, standard) = (&mut self.wanted[places.clone()], &mut self.standard[places.clone()]);
            grouping.gather(&self.lanes, wanted);
            wanted.iter_mut().zip(&grouping.shares).for_each(|(wanted, share)| *wanted *= share);
            for ((standard, wanted), coordinate) in standard.iter_mut().zip(&*wanted).zip(&position[places]) {
                *standard = pull * wanted + spread * coordinate;
            }
            grouping.scatter(-tau, standard, &mut self.lanes);
            prior += levels * spread.ln();
        }
        self.lanes.iter_mut().zip(&self.favoured).for_each(|(lane, favoured)| *lane = favoured - *lane);
        prior + stretch.ln() - 0.5 * dot(&self.standard, &self.standard)
    }

    /// Fills `gradient` with the slopes of the log of the posterior density.
    #[inline(always)]
    pub fn backward(&mut self, position: &[f64], gradient: &mut [f64]) {
        let Groupings { groupings, effects, .. } = self.groupings;
        for (index, grouping) in groupings.iter().enumerate().rev() {
            let (Scales { tau, noise, pull, spread, .. }, places) = (&self.scales[index], &grouping.places);
            let (tau, noise, pull, spread, levels) = (*tau, *noise, *pull, *spread, places.len() as f64);
            let (wanted, standard) = (&mut self.wanted[places.clone()], &self.standard[places.clone()]);
            let slopes = &mut gradient[places.clone()];
            grouping.gather(&self.lanes, slopes);
            let direct = dot(slopes, standard);
            slopes.iter_mut().zip(standard).for_each(|(slope, standard)| *slope = tau * *slope - standard);
            let by_pull = dot(slopes, wanted);
            let by_variance = 0.5 * (spread * dot(slopes, &position[places.clone()]) + levels);
            for ((slope, wanted), share) in slopes.iter_mut().zip(&mut *wanted).zip(&grouping.shares) {
                (*wanted, *slope) = (*slope * share, *slope * spread);
            }
            grouping.scatter(-pull, wanted, &mut self.lanes);

            let inverse = 1.0 / (tau * tau + noise);
            let by_total = -inverse * (by_pull * pull + by_variance);
            self.scales[index].tau_slope += direct + by_pull * inverse + 2.0 * tau * by_total;
            let by_finer = 2.0 * levels * (by_total + by_variance / noise);
            for &at in &grouping.finer {
                self.scales[at].tau_slope +=
                    by_finer * self.scales[at].tau / groupings[at].shares.len() as f64;
            }
        }
        for (slope, scales) in gradient[*effects..].iter_mut().zip(&self.scales[1..]) {
            *slope = (scales.tau_slope - scales.tau) * scales.stretch + scales.bend;
        }
    }
}

impl Grouping {
    /// Sums `lanes` by level.
    #[inline(always)]
    fn gather(&self, lanes: &[f64], sums: &mut [f64]) {
        if self.runs.is_empty() {
            return sums.copy_from_slice(lanes);
        }
        sums.fill(0.0);
        for (level, run) in &self.runs {
            sums[*level] += sum_of(&lanes[run.clone()], &lanes[run.clone()], |lane, _| lane);
        }
    }

    /// Adds `factor` times its level's value to each lane.
    #[inline(always)]
    fn scatter(&self, factor: f64, values: &[f64], lanes: &mut [f64]) {
        if self.runs.is_empty() {
            lanes.iter_mut().zip(values).for_each(|(lane, value)| *lane += factor * value);
        }
        for (level, run) in &self.runs {
            let change = factor * values[*level];
            lanes[run.clone()].iter_mut().for_each(|lane| *lane += change);
        }
    }
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of(a, b, |a, b| a * b)
}

/// Adds in eight strands, as the compiler may not reorder a sum to put it in vectors.
#[inline(always)]
fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sum = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    if !a.is_empty() {
        let mut strands = [0.0; 8];
        for (a, b) in a.iter().zip(b) {
            strands = std::array::from_fn(|at| strands[at] + term(a[at], b[at]));
        }
        sum += std::hint::black_box(strands).iter().sum::<f64>();
    }
    sum
}
