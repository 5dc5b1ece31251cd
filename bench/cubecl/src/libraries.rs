//! CubeK's kernels. Its crates leave the choice of strategy to their caller, so the strategies of
//! its own benchmarks are all timed, as an autotuner would.

use cubecl::config::autotune::AutotuneLevel;
use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use cubek_matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek_matmul::multi_level::Strategy as Levels;
use cubek_matmul::multi_level::routines::TileSizeSelection;
use cubek_matmul::multi_level::routines::batch::double_buffering::DoubleBufferingArgs;
use cubek_matmul::multi_level::routines::batch::double_unit::DoubleUnitSelectionArgs;
use cubek_matmul::multi_level::routines::batch::ordered_double_buffering::OrderedSelectionArgs;
use cubek_matmul::multi_level::routines::batch::simple::SimpleArgs;
use cubek_matmul::multi_level::routines::batch::simple_unit::SimpleUnitSelectionArgs;
use cubek_matmul::routine::BlueprintStrategy::Inferred;
use cubek_matmul::strategy::Strategy;
use cubek_reduce::components::instructions::ReduceOperationConfig;
use cubek_reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek_reduce::routines::BlueprintStrategy;
use cubek_reduce::routines::cube::CubeStrategy;
use cubek_reduce::{ReduceDtypes, ReduceStrategy};
use cubek_std::InputBinding;
use half::f16;

use crate::Peer;
use crate::harness::*;

fn strategies() -> Vec<(String, Strategy)> {
    let mut all = vec![("auto".to_owned(), Strategy::Auto)];
    let mut add = |name: String, strategy: Levels| all.push((name, strategy.into()));
    for (size, tile_size) in
        [("small", TileSizeSelection::MinTileSize), ("large", TileSizeSelection::MaxTileSize)]
    {
        add(
            format!("simple unit, {size}"),
            Levels::SimpleUnit(Inferred(SimpleUnitSelectionArgs { tile_size })),
        );
        add(
            format!("double unit, {size}"),
            Levels::DoubleUnit(Inferred(DoubleUnitSelectionArgs { tile_size })),
        );
    }
    let rows = SimpleArgs { multi_rows: true, ..Default::default() };
    add("simple, several rows".into(), Levels::SimpleCyclicCmma(Inferred(rows)));
    for specialized in [false, true] {
        let args = || DoubleBufferingArgs { specialized, ..Default::default() };
        let suffix = if specialized { ", specialised" } else { "" };
        add(format!("double tilewise{suffix}"), Levels::DoubleTilewiseCmma(Inferred(args())));
        add(format!("double cyclic{suffix}"), Levels::DoubleCyclicCmma(Inferred(args())));
    }
    let (row_count, rows_per_plane, partition_k) = (Some(8), Some(2), Some(2));
    let ordered =
        OrderedSelectionArgs { row_count, rows_per_plane, partition_k, ..Default::default() };
    add("ordered".into(), Levels::OrderedDoubleCmma(Inferred(ordered)));
    all.push(("tiled".into(), cubek_matmul::tiled::Strategy::Cmma(Default::default()).into()));
    all
}

/// A strategy that this device or type lacks, or that is wrong, does not count.
fn pass_over(outcome: Outcome) {
    if let Err(error) = outcome {
        eprintln!("passed over: {}", error.to_string().lines().next().unwrap_or_default());
    }
}

impl Peer {
    pub fn sum(&self) -> Outcome {
        if !self.bench.wants("sum") {
            return Ok(());
        }
        let (values, element) = (floats(self.bench.size(64 << 20), 1), f32::elem_type_native());
        let (x, len) = (self.upload(&values), values.len());
        let check = |sum: TensorHandle| check_sum(&self.read::<f32>(&sum.handle)?[..1], &values);
        for groups in [512, 2048, 8192] {
            let run = || {
                let sum = TensorHandle::zeros(&self.client, [1], element);
                let x = TensorHandle::new_contiguous([len], x.clone(), element).binding();
                cubek_reduce::shared_sum(&self.client, x, sum.clone().binding(), groups, element)?;
                Ok(sum)
            };
            pass_over(self.case(("sum", &format!("atomics of {groups} cubes")), run, check));
        }
        let rows = |x: TensorHandle| -> Outcome<TensorHandle> {
            let sums = TensorHandle::empty(&self.client, [x.shape()[0], 1], element);
            let strategy = ReduceStrategy {
                routine: RoutineStrategy::Cube(BlueprintStrategy::Inferred(CubeStrategy {
                    use_planes: true,
                })),
                vectorization: VectorizationStrategy { parallel_output_vectorization: false },
                autotune_level: AutotuneLevel::Full,
            };
            let types = ReduceDtypes { input: element, output: element, accumulation: element };
            let (x, out) = (x.binding(), sums.clone().binding());
            cubek_reduce::reduce(
                &self.client,
                x,
                out,
                1,
                strategy,
                ReduceOperationConfig::Sum,
                types,
            )?;
            Ok(sums)
        };
        let count = if self.bench.is_smoke { 4 } else { 4096 };
        let run = || {
            let sums =
                rows(TensorHandle::new_contiguous([count, len / count], x.clone(), element))?;
            rows(TensorHandle::new_contiguous([1, count], sums.handle, element))
        };
        pass_over(self.case(("sum", "rows, then their sums"), run, check));
        Ok(())
    }

    pub fn products(&self) -> Outcome {
        self.product("f32", f32::EPSILON, |x| x, |x| x);
        self.product("f16", f16::EPSILON.to_f32(), f16::from_f32, f16::to_f32);
        Ok(())
    }

    fn product<T: Float + CubeElement>(
        &self,
        name: &str,
        epsilon: f32,
        narrow: fn(f32) -> T,
        widen: fn(T) -> f32,
    ) {
        let (work, size) = (product_name(name, PRODUCTS[0]), self.bench.size(PRODUCTS[0].0[0]));
        if !self.bench.wants(&work) {
            return;
        }
        let element = T::elem_type_native();
        let values =
            [1, 2].map(|seed| Vec::from_iter(floats(size * size, seed).into_iter().map(narrow)));
        let factors = values
            .each_ref()
            .map(|it| TensorHandle::new_contiguous([size; 2], self.upload(it), element));
        let widened = |values: Vec<T>| Vec::from_iter(values.into_iter().map(widen));
        let [a, b] = values.map(widened);
        for (how, strategy) in strategies() {
            let run = || {
                let out = TensorHandle::empty(&self.client, [size; 2], element);
                let [a, b] = factors.clone().map(|it| InputBinding::Normal(it.binding(), element));
                let types = MatmulGlobalElems { lhs: element, rhs: element, out: element };
                let mut types = MatmulElems::from_globals(&types);
                cubek_matmul::launch::launch_ref(
                    &strategy,
                    &self.client,
                    a,
                    b,
                    out.clone().binding(),
                    &mut types,
                )
                .map_err(|error| format!("{work}, {how}: {error:?}"))?;
                Ok(out)
            };
            pass_over(self.case((&work, &how), run, |out| {
                check_product(
                    &widened(self.read(&out.handle)?),
                    [&a, &b],
                    ([size; 3], false),
                    epsilon.into(),
                )
            }));
            // An output of this strategy must not stand in for one that the next fails to write.
            let _ = self.client.memory_cleanup();
        }
    }
}
