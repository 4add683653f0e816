//! The binding to Python: converts arrays, releases the GIL and maps errors.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
use pulp::Arch;
use pyo3::exceptions::{PyOSError, PyOverflowError, PyValueError};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::circuit::{MOST_OPERATIONS, TooLarge};
use crate::models::{self, Bounds, Family, Link, Network, Query, States, Variable};
use crate::resampling::{self, Cell, Criterion, Plan, Table};
use crate::solver::{Effort, Solver};
use crate::workers::{Progress, supervise};

/// Resampling makes many short-lived rows, which take a quarter of its time with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

impl From<TooLarge> for PyErr {
    fn from(_: TooLarge) -> Self {
        PyOverflowError::new_err(format!("more than {} million operations", MOST_OPERATIONS / 1_000_000))
    }
}

fn require(condition: bool, message: &'static str) -> PyResult<()> {
    condition.then_some(()).ok_or_else(|| PyValueError::new_err(message))
}

fn find_arch(name: Option<&str>) -> PyResult<(&'static str, Arch)> {
    let found =
        crate::lanes::instruction_sets().into_iter().find(|set| name.is_none_or(|name| name == set.0));
    found.ok_or_else(|| PyValueError::new_err("no such instruction set"))
}

/// A Python function from one flat array to another, which any thread may call. Its first error is kept
/// for the caller of the core, and it is not called again.
struct Callback {
    function: Py<PyAny>,
    failure: OnceLock<PyErr>,
}

impl Callback {
    fn new(function: Py<PyAny>) -> Self {
        Self { function, failure: OnceLock::new() }
    }

    fn call(&self, label: usize, numbers: Vec<f64>) -> Option<Vec<f64>> {
        let call = |py: Python<'_>| {
            let result = self.function.bind(py).call1((label, numbers.into_pyarray(py)))?;
            Ok(result.extract::<PyReadonlyArray1<f64>>()?.as_slice()?.to_vec())
        };
        self.failure
            .get()
            .is_none()
            .then(|| Python::attach(call))?
            .map_err(|error| self.failure.set(error))
            .ok()
    }

    fn check(&self, py: Python<'_>) -> PyResult<()> {
        self.failure.get().map_or(Ok(()), |error| Err(error.clone_ref(py)))
    }
}

/// Runs `work` on at most `threads` threads without the GIL, and meanwhile serves Ctrl-C and `watch`.
fn run<T: Send>(
    py: Python<'_>,
    threads: Option<NonZero<usize>>,
    watch: impl Fn(Python<'_>, usize) -> PyResult<()> + Sync,
    work: impl FnOnce(&Progress) -> T + Send,
) -> PyResult<T> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = threads.map_or(cores, |threads| threads.get().min(4 * cores));
    let watch = |done: usize| {
        Python::attach(|py| {
            py.check_signals()?;
            watch(py, done)
        })
    };
    py.detach(|| supervise(threads, work, watch)).map_err(|error| PyOSError::new_err(error.to_string()))?
}

/// The attributes of `causalrun.fitting.cells.Rows`.
#[derive(FromPyObject)]
struct Rows<'py> {
    ends: Vec<usize>,
    seeds: Vec<u64>,
    unit: PyReadonlyArray1<'py, u32>,
    query: PyReadonlyArray1<'py, u32>,
    value: PyReadonlyArray1<'py, f64>,
    weight: PyReadonlyArray1<'py, f64>,
    scatter: PyReadonlyArray1<'py, f64>,
    reference: PyReadonlyArray1<'py, f64>,
}

impl Rows<'_> {
    fn cells(&self, queries: usize) -> PyResult<Vec<Cell<'_>>> {
        let (unit, query, value) = (self.unit.as_slice()?, self.query.as_slice()?, self.value.as_slice()?);
        let (count, scatter, reference) =
            (self.weight.as_slice()?, self.scatter.as_slice()?, self.reference.as_slice()?);
        let lengths = [query.len(), value.len(), count.len(), scatter.len(), reference.len()];
        require(
            lengths == [unit.len(); 5] && self.ends.len() == self.seeds.len(),
            "columns differ in length",
        )?;
        require(query.iter().all(|&query| (query as usize) < queries), "no such query")?;
        require(value.iter().all(|value| (0.0..=1.0).contains(value)), "a judgment lies outside 0 to 1")?;
        require(count.iter().all(|count| (1e-12..1e12).contains(count)), "a row stands for no judgment")?;
        let starts = std::iter::once(0).chain(self.ends.iter().copied());
        let cell = |((start, &end), &seed): ((usize, &usize), &u64)| {
            require(start < end && end <= unit.len(), "a cell has no rows")?;
            let mut units = unit[start..end].to_vec();
            units.sort_unstable();
            units.dedup();
            require(units.iter().copied().eq(0..units.len() as u32), "units are not numbered from 0")?;
            Ok(Cell {
                unit: &unit[start..end],
                query: &query[start..end],
                value: &value[start..end],
                count: &count[start..end],
                scatter: &scatter[start..end],
                reference: &reference[start..end],
                seed,
            })
        };
        starts.zip(&self.ends).zip(&self.seeds).map(cell).collect()
    }
}

/// The attributes of `causalrun.fitting.cells.Method`.
#[derive(FromPyObject)]
struct Method {
    huber_delta: Option<f64>,
    select_by: String,
    resamples: usize,
    percentiles: bool,
    resample_folds: bool,
    threads: Option<NonZero<usize>>,
}

/// The attributes of `causalrun.fitting.cells.Job`.
#[derive(FromPyObject)]
struct Job<'py> {
    rows: Rows<'py>,
    method: Method,
    models: Vec<Py<Model>>,
    tasks: Vec<usize>,
    extend: Py<PyAny>,
    progress: Py<PyAny>,
}

impl Job<'_> {
    fn run<T: Send>(
        self,
        py: Python<'_>,
        work: fn(&[Cell], &Plan, &Progress) -> Result<T, TooLarge>,
    ) -> PyResult<T> {
        let Self { rows, method, models, tasks, extend, progress } = self;
        let criterion = match method.select_by.as_str() {
            "loocv_r2" => Criterion::Loocv,
            "aic" => Criterion::Aic,
            "bic" => Criterion::Bic,
            _ => return Err(PyValueError::new_err("no such criterion")),
        };
        require(models.iter().all(|model| model.get().model.columns.len() == tasks.len()), "queries differ")?;
        let solvers =
            models.iter().map(|model| model.get().solver(py, None, None)).collect::<PyResult<_>>()?;
        let (cells, callback) = (rows.cells(tasks.len())?, Callback::new(extend));
        let extend = &|cell: usize, table: &Table| {
            let more = callback.call(cell, table.concat()).unwrap_or_default();
            more.chunks_exact(table[0].len()).map(<[f64]>::to_vec).collect()
        };
        let Method { huber_delta, resamples, resample_folds, percentiles, threads, .. } = method;
        let plan = Plan {
            solvers,
            tasks,
            extend,
            huber_delta,
            criterion,
            resamples,
            resample_folds,
            percentiles,
            arch: Arch::new(),
        };
        let check = |py: Python<'_>| {
            callback.check(py).and(models.iter().try_for_each(|model| model.get().check(py)))
        };
        let watch =
            |py: Python<'_>, done: usize| check(py).and_then(|()| progress.call1(py, (done,)).map(drop));
        let results = run(py, threads, watch, |progress| work(&cells, &plan, progress))?;
        check(py).and(Ok(results?))
    }
}

/// A query's target and state; the variables present and absent that it sees, does and supposes, as bits;
/// and the place of each link's strength.
type Asked = (usize, bool, [[u32; 2]; 3], Vec<usize>);

/// By instruction set, and the bits of Huber's delta.
type Solvers = HashMap<(&'static str, Option<u64>), Arc<Solver>>;

#[pyclass(frozen, module = "causalrun._core")]
struct Model {
    model: Arc<models::Model>,
    callback: Option<Arc<Callback>>,
    solvers: Mutex<Solvers>,
}

fn checked(bounds: &[[f64; 2]]) -> PyResult<Vec<Bounds>> {
    let proper = |&[lower, upper]: &[f64; 2]| lower < upper && (upper - lower).is_finite();
    require(!bounds.is_empty() && bounds.iter().all(proper), "improper bounds")?;
    Ok(bounds.iter().map(|&[lower, upper]| Bounds { lower, upper }).collect())
}

impl Model {
    fn check(&self, py: Python<'_>) -> PyResult<()> {
        self.callback.as_ref().map_or(Ok(()), |callback| callback.check(py))
    }

    fn solver(
        &self,
        py: Python<'_>,
        instructions: Option<&str>,
        delta: Option<f64>,
    ) -> PyResult<Arc<Solver>> {
        let (name, arch) = find_arch(instructions)?;
        let (key, solvers) =
            ((name, delta.map(f64::to_bits)), || self.solvers.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(solver) = solvers().get(&key) {
            return Ok(solver.clone());
        }
        require(self.model.distinct > 0, "no queries")?;
        let solver = match delta {
            None => py.detach(|| Solver::new(self.model.clone(), arch))?,
            Some(delta) => {
                let (plain, queries) =
                    (self.solver(py, instructions, None)?, Vec::from_iter(0..self.model.columns.len()));
                py.detach(|| plain.huber(delta, &queries))?
            }
        };
        Ok(solvers().entry(key).or_insert(Arc::new(solver)).clone())
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn of_network(
        py: Python<'_>,
        bounds: Vec<[f64; 2]>,
        family: &str,
        longest: usize,
        variables: Vec<(Vec<usize>, bool)>,
        links: Vec<(usize, usize, bool)>,
        queries: Vec<Asked>,
    ) -> PyResult<Self> {
        let family = match family {
            "noisy-or" => Family::NoisyOr,
            "logistic" => Family::Logistic,
            "table" => Family::Table,
            "mutation-sampler" => Family::MutationSampler { longest },
            "bayesian-sampler" => Family::BayesianSampler,
            _ => return Err(PyValueError::new_err("no such family")),
        };
        let query = |(target, state, given, strengths): Asked| {
            let [seen, done, supposed] = given.map(|[present, absent]| States { present, absent });
            Query { target, state, seen, done, supposed, strengths }
        };
        let network = Network {
            family,
            variables: variables.into_iter().map(|(base, together)| Variable { base, together }).collect(),
            links: links
                .into_iter()
                .map(|(cause, effect, prevents)| Link { cause, effect, prevents })
                .collect(),
            queries: queries.into_iter().map(query).collect(),
        };
        require(network.is_consistent(bounds.len()), "the network is not consistent")?;
        let bounds = checked(&bounds)?;
        let model = py.detach(|| models::Model::from_network(network, bounds))?;
        Ok(Self { model: Arc::new(model), callback: None, solvers: Mutex::default() })
    }

    /// `function` gets the number of points, and their parameters in one flat array.
    #[staticmethod]
    fn of_function(bounds: Vec<[f64; 2]>, function: Py<PyAny>, queries: usize) -> PyResult<Self> {
        let (callback, size) = (Arc::new(Callback::new(function)), bounds.len());
        let called = callback.clone();
        let function = move |points: &[f64]| {
            let count = points.len() / size;
            called.call(count, points.to_vec()).unwrap_or_else(|| vec![0.5; count * queries])
        };
        let model = models::Model::from_function(Box::new(function), checked(&bounds)?, queries);
        Ok(Self { model: Arc::new(model), callback: Some(callback), solvers: Mutex::default() })
    }

    /// For each query, its place among the distinct predictions.
    #[getter]
    fn columns(&self) -> Vec<usize> {
        self.model.columns.clone()
    }

    #[pyo3(signature = (points, *, slopes))]
    fn predict<'py>(
        &self,
        py: Python<'py>,
        points: PyReadonlyArray2<f64>,
        slopes: bool,
    ) -> PyResult<Floats<'py>> {
        let points = points.as_slice()?;
        require(points.len() % self.model.size() == 0, "points differ in shape")?;
        let table =
            py.detach(|| if slopes { self.model.differentiate(points) } else { self.model.predict(points) });
        self.check(py).and(Ok(table?.into_pyarray(py)))
    }

    /// Fills `fitted`, and says whether every problem was valid.
    #[allow(clippy::too_many_arguments)]
    fn fit(
        &self,
        py: Python<'_>,
        means: PyReadonlyArray2<f64>,
        weights: PyReadonlyArray2<f64>,
        mut fitted: PyReadwriteArray2<f64>,
        huber_delta: Option<f64>,
        thorough: bool,
        threads: Option<NonZero<usize>>,
        instructions: Option<&str>,
    ) -> PyResult<bool> {
        let (width, size) = (self.model.columns.len(), self.model.size());
        let (means, weights, fitted) = (means.as_slice()?, weights.as_slice()?, fitted.as_slice_mut()?);
        let count = fitted.len() / size;
        require([means.len(), weights.len()] == [count * width; 2], "arrays differ in shape")?;
        let effort = if thorough { Effort::Thorough } else { Effort::Standard };
        let solver = self.solver(py, instructions, huber_delta)?;
        let batch = solver.batch(effort);
        let valid = if count <= batch {
            py.detach(|| solver.fit(means, weights, fitted, effort)).is_ok()
        } else {
            run(
                py,
                threads,
                |py, _| self.check(py),
                |progress| {
                    let problems = means.par_chunks(batch * width).zip(weights.par_chunks(batch * width));
                    problems.zip(fitted.par_chunks_mut(batch * size)).with_max_len(1).all(
                        |((means, weights), fitted)| {
                            !progress.stopped() && solver.fit(means, weights, fitted, effort).is_ok()
                        },
                    )
                },
            )?
        };
        self.check(py).and(Ok(valid))
    }
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::Model;
    use super::*;
    use crate::tails;

    #[pyfunction]
    fn t_tail(t: f64, freedom: f64) -> f64 {
        tails::t_tail(t, freedom)
    }

    #[pyfunction]
    fn t_quantile(p: f64, freedom: f64) -> f64 {
        tails::t_quantile(p, freedom)
    }

    #[pyfunction]
    fn chi_squared_tail(x: f64, freedom: f64) -> f64 {
        tails::chi_squared_tail(x, freedom)
    }

    /// A p-value for each problem, given as its number of tasks, its number of rows, and the sizes of its
    /// groups. With no groups, signs are flipped. `values` holds the rows of one problem after another.
    #[pyfunction]
    fn permutation_tests(
        py: Python<'_>,
        values: PyReadonlyArray1<f64>,
        problems: Vec<(usize, usize, Vec<usize>)>,
        draws: usize,
        seed: u64,
    ) -> PyResult<Vec<f64>> {
        let mut rest = values.as_slice()?;
        let mut parts = Vec::new();
        for (tasks, rows, sizes) in &problems {
            let grouped = sizes.is_empty() || (!sizes.contains(&0) && sizes.iter().sum::<usize>() == *rows);
            let part = rest.split_off(..tasks * rows).filter(|_| *tasks > 0 && grouped);
            parts.push((part.ok_or_else(|| PyValueError::new_err("arrays differ in shape"))?, *tasks, sizes));
        }
        run(
            py,
            None,
            |_, _| Ok(()),
            |progress| {
                let test = |&(values, tasks, sizes): &(&[f64], usize, &Vec<usize>)| match sizes.len() {
                    _ if progress.stopped() => f64::NAN,
                    0 => crate::permutations::sign_flips(values, tasks, draws, seed),
                    _ => crate::permutations::between_groups(values, tasks, sizes, draws, seed),
                };
                parts.par_iter().map(test).collect()
            },
        )
    }

    #[pyfunction]
    fn optimised() -> bool {
        !cfg!(debug_assertions)
    }

    #[pyfunction]
    fn instruction_sets() -> Vec<&'static str> {
        crate::lanes::instruction_sets().iter().map(|set| set.0).collect()
    }

    #[pyfunction]
    fn score_names() -> Vec<&'static str> {
        resampling::SCORES.to_vec()
    }

    #[pyfunction]
    fn estimate<'py>(py: Python<'py>, job: Job<'py>) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let results = job.run(py, resampling::estimate)?;
        let measures = results.iter().flat_map(|result| result.measures.as_flattened());
        let profiles = results.iter().flat_map(|result| &result.profiles);
        Ok((PyArray1::from_iter(py, measures.copied()), PyArray1::from_iter(py, profiles.copied())))
    }

    #[pyfunction]
    fn jackknife<'py>(py: Python<'py>, job: Job<'py>) -> PyResult<Vec<Floats<'py>>> {
        Ok(job.run(py, resampling::jackknife)?.iter().map(|table| table.concat().into_pyarray(py)).collect())
    }

    /// Each lane's levels; each rating's lane, query, value and weight; and a seed.
    type Grouped<'py> =
        (Vec<Vec<usize>>, [PyReadonlyArray1<'py, u32>; 2], [PyReadonlyArray1<'py, f64>; 2], u64);
    type Chain<'py> = (Floats<'py>, Bound<'py, PyArray1<f32>>, usize, u64);

    /// The fields of `hierarchical::Draws` for each chain of each cell. `lengths` are those of its `Plan`.
    #[pyfunction]
    #[allow(clippy::too_many_arguments)]
    fn sample_posterior<'py>(
        py: Python<'py>,
        model: &Model,
        cells: Vec<Grouped<'py>>,
        lengths: [NonZero<usize>; 4],
        acceptance: f64,
        lapses: bool,
        threads: Option<NonZero<usize>>,
        progress: Py<PyAny>,
    ) -> PyResult<Vec<Option<Chain<'py>>>> {
        use crate::hierarchical::{Cell, Kernels, Plan, sample};

        let (model, mut checked) = (&model.model, Vec::new());
        require(model.is_circuit(), "the model has no gradient")?;
        for (levels, [lane, query], [value, weight], seed) in &cells {
            let (lane, query, value, weight) =
                (lane.as_slice()?, query.as_slice()?, value.as_slice()?, weight.as_slice()?);
            checked.push(Cell { levels: levels.clone(), lane, query, value, weight, seed: *seed });
        }
        require(checked.iter().all(|cell| cell.is_consistent(model.columns.len())), "an improper cell")?;
        let [chains, warmup, draws, thinning] = lengths.map(NonZero::get);
        let plan = Plan { chains, warmup, draws, thinning, acceptance };
        let kernels = py.detach(|| Kernels::new(model, lapses, Arch::new()))?;
        let watch = |py: Python<'_>, done: usize| progress.call1(py, (done,)).map(drop);
        let chains = run(py, threads, watch, |progress| sample(&kernels, &checked, plan, progress))?;
        let convert = |draws: crate::hierarchical::Draws| {
            (
                draws.population.into_pyarray(py),
                draws.lanes.into_pyarray(py),
                draws.divergences,
                draws.gradients,
            )
        };
        Ok(chains.into_iter().map(|chain| chain.map(convert)).collect())
    }
}
