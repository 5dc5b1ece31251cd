//! The selector: its strategies, its estimates, and kernels on host slices.

use std::time::Duration;

use wgweave::prelude::*;
use wgweave::select::Processor::{Cpu, Gpu};
use wgweave::select::{Config, Cost, Operation, Selector, Strategy};
use wgweave::{Error, Feature};

use crate::support::{add_constant, message, saxpy};

fn selector(strategy: Strategy) -> Selector {
    Selector::between(strategy, Device::cpu().unwrap(), Some(Device::gpu().unwrap()))
}

#[test]
fn the_presets() {
    let figures =
        |it: Config| (it.flop_threshold, it.gpu_memory_cap >> 20, it.dispatch_overhead.as_micros());
    assert_eq!(
        [Config::default(), Config::inference()].map(figures),
        [(100_000, 256, 100), (1_000_000, 1024, 50)]
    );
}

#[test]
fn each_fixed_strategy_gives_its_reason() {
    let choice = |strategy, flops, bytes| {
        selector(strategy).select(&Cost::new(flops, bytes)).unwrap().to_string()
    };
    assert_eq!(choice(Strategy::PreferCpu, u64::MAX, 0), "CPU, since the strategy prefers it");
    assert_eq!(choice(Strategy::PreferGpu, 0, 256 << 20), "GPU, since the strategy prefers it");
    assert_eq!(
        choice(Strategy::Threshold, 99_999, 0),
        "CPU, since 99999 FLOPs are below the threshold of 100000"
    );
    assert_eq!(
        choice(Strategy::Threshold, 100_000, 0),
        "GPU, since 100000 FLOPs reach the threshold of 100000"
    );
    for strategy in [Strategy::PreferGpu, Strategy::Threshold, Strategy::Automatic] {
        let expected = "CPU, since 257 MiB is more than the GPU's memory cap of 256 MiB";
        assert_eq!(choice(strategy, u64::MAX, 257 << 20), expected);
        let alone = Selector::between(strategy, Device::cpu().unwrap(), None);
        assert_eq!(
            alone.select(&Cost::new(u64::MAX, 0)).unwrap().to_string(),
            "CPU, since there is no GPU"
        );
        assert!(alone.capabilities(Gpu).unwrap().is_none());
    }
}

#[test]
fn a_batch_of_your_own_operations_adds_up() {
    struct Matmul(u64);
    impl Operation for Matmul {
        fn flops(&self) -> u64 {
            2 * self.0.pow(3)
        }
        fn memory_bytes(&self) -> u64 {
            12 * self.0.pow(2)
        }
    }
    let selector = selector(Strategy::Threshold);
    let batches: [&[&dyn Operation]; 3] = [&[], &[&Matmul(30)], &[&Matmul(30), &Matmul(30)]];
    assert_eq!(
        batches.map(|batch| selector.select_batch(batch).unwrap().processor()),
        [Cpu, Cpu, Gpu]
    );
}

/// The costs are so lopsided that no timing decides.
#[test]
fn the_automatic_choice_counts_the_overhead_and_where_the_data_is() {
    let mut config = Config::default();
    config.dispatch_overhead = Duration::from_secs(1000);
    let selector = selector(Strategy::Automatic).with_config(config);
    let choice = |cost: Cost| selector.select(&cost).unwrap().processor();
    assert_eq!(choice(Cost::new(1 << 20, 1 << 20)), Cpu);
    let mut heavy = Cost::new(1, 1);
    heavy.transfer_bytes = u64::MAX;
    assert_eq!(choice(heavy), Cpu);
    heavy.data_on = Gpu;
    assert_eq!(choice(heavy), Gpu);

    let [cpu, gpu] = [Cpu, Gpu].map(|it| selector.capabilities(it).unwrap().unwrap());
    assert!(cpu.transfer_bytes_per_second.is_none() && gpu.transfer_bytes_per_second > Some(0.0));
    assert!(cpu.device.features.contains(&Feature::F64) && cpu.flops_per_second > 0.0);
    let summary = selector.summary().unwrap();
    assert!(
        summary.starts_with("strategy: automatic\n") && summary.contains(&gpu.device.name),
        "{summary}"
    );
}

#[test]
fn an_estimate_follows_the_loops_of_a_launch() {
    #[function]
    fn repeat(mut x: f32, turns: u32) -> f32 {
        for _ in 0..turns {
            x = x * x + 1.0;
        }
        x
    }
    #[kernel(workgroup_size = 10)]
    fn work(turns: u32, x: &[f32], y: &mut [f32]) {
        let (mut sum, mut count) = (0.0, 0);
        for i in (global_id().x as usize..x.len()).step_by(num_workgroups().x as usize * 10) {
            sum += repeat(x[i], turns);
        }
        while count < turns && sum < 1e9 {
            sum = sum.sin();
            count += 2;
        }
        y[global_id().x as usize] = sum;
    }
    let (x, mut y) = ([0.0f32; 600], [0.0f32; 20]);
    let args = named! { "turns" => 1000u32, "x" => &x, "y" => &mut y };
    let cost = Cost::of_launch(&work::kernel(), Grid::threads(20), &args).unwrap();
    // Each invocation has one product for its step, and each `while` two tests and a sum.
    assert_eq!((cost.flops, cost.special_functions), (600 * 2001 + 20 * (1 + 500 * 3), 20 * 500));
    assert_eq!((cost.memory_bytes, cost.transfer_bytes, cost.data_on), (2480, 2480, Cpu));

    let gpu = Device::gpu().unwrap();
    let (x, mut y) = (gpu.zeros::<f32>(256).unwrap(), gpu.zeros::<f32>(256).unwrap());
    let args = named! { "a" => 1.0f32, "x" => &x, "y" => &mut y };
    let cost = Cost::of_launch(&saxpy::kernel(), Grid::threads(256), &args).unwrap();
    assert_eq!(
        (cost.flops, cost.memory_bytes, cost.transfer_bytes, cost.data_on),
        (3 * 256, 2048, 3072, Gpu)
    );
}

#[test]
fn slices_give_the_same_on_each_processor() {
    #[kernel]
    fn flip(kept: &[f16], pairs: &mut [(bool, Vec3)]) {
        let i = global_id().x as usize;
        if i < pairs.len() {
            pairs[i] = (!pairs[i].0, pairs[i].1 * kept[i].to_f32());
        }
    }
    for (strategy, processor) in [(Strategy::PreferCpu, Cpu), (Strategy::PreferGpu, Gpu)] {
        let selector = selector(strategy);
        for len in [0, 3, 1_200_001] {
            let (from, mut to) = ((0..len as u32).collect::<Vec<_>>(), vec![7u32; len + 2]);
            let args = named! { "from" => &from, "amount" => 5u32, "to" => &mut to[1..=len] };
            let selection =
                selector.run(&add_constant::kernel(), Grid::threads(len), args).unwrap();
            assert_eq!(selection.processor(), processor);
            assert!([7].into_iter().chain(5..5 + len as u32).chain([7]).eq(to));
        }
        let (mut factors, mut pairs) =
            ([f16::ZERO, -f16::ONE, f16::ONE], [(true, Vec3::X), (false, Vec3::Z)]);
        selector
            .run(
                &flip::kernel(),
                Grid::threads(2),
                named! { "kept" => &mut factors[1..], "pairs" => &mut pairs },
            )
            .unwrap();
        assert_eq!(pairs, [(false, -Vec3::X), (true, Vec3::Z)]);
    }
}

#[test]
fn a_stated_cost_overrides_the_estimate() {
    let (selector, mut y) = (selector(Strategy::Threshold), [1.0f32]);
    let args = named! { "a" => 2.0f32, "x" => &[3.0f32], "y" => &mut y };
    let selection =
        selector.run_as(&Cost::new(1 << 30, 8), &saxpy::kernel(), Grid::threads(1), args).unwrap();
    assert_eq!((selection.processor(), y), (Gpu, [7.0]));
}

#[test]
fn a_kernel_goes_to_the_only_processor_that_can_run_it() {
    let source = "@group(0) @binding(0) var<storage, read_write> x: array<u32>;
        @compute @workgroup_size(1) fn mark() { x[0] = 4u; subgroupBarrier(); }";
    #[kernel(workgroup_size = 1)]
    fn roomy(x: &mut [u32]) {
        let mut tile = workgroup_memory::<[u32; 60_000]>();
        tile[59_999] = x[0];
        x[0] = tile[59_999] + 1;
    }
    let mut x = [0u32];
    let cases = [
        (Strategy::PreferCpu, Kernel::from_wgsl(source).unwrap()),
        (Strategy::PreferGpu, roomy::kernel()),
    ];
    let choices = cases.map(|(strategy, it)| {
        selector(strategy).run(&it, Grid::groups(1), named! { "x" => &mut x }).unwrap().to_string()
    });
    assert_eq!(x, [5]);
    assert_eq!(
        choices,
        [
            "GPU, since the WGSL uses something that only a GPU has",
            "CPU, since the kernel needs a feature or a size that the GPU lacks",
        ]
    );
}

#[test]
fn mistakes_are_told_in_terms_of_slices() {
    #[kernel(workgroup_size = 1)]
    fn demand(x: &mut [u32]) {
        assert!(x[0] > 0);
    }
    for selector in [Strategy::PreferCpu, Strategy::PreferGpu].map(selector) {
        let run = |arg: wgweave::Arg<'_>| {
            selector.run(&demand::kernel(), Grid::groups(1), named! { "x" => arg })
        };
        assert!(
            message(run((&mut [1.0f32]).into()))
                .ends_with("`x` was given a `&mut [f32]`; pass a `&mut [u32]`")
        );
        assert!(message(run((&[1u32]).into())).ends_with("pass it with `&mut`"));
        let tensor = selector.device(Cpu).unwrap().zeros::<u32>(1).unwrap();
        assert!(message(run((&tensor).into())).contains("pass a selector slices"));
        assert!(matches!(run((&mut [0u32]).into()), Err(Error::Assertion { .. })));
    }
}

#[cfg(target_pointer_width = "64")]
#[test]
fn bytes_that_a_kernel_could_not_count_are_refused() {
    #[kernel(workgroup_size = 1)]
    fn count(bytes: &[u8], len: &mut [u32]) {
        len[0] = bytes.len() as u32;
    }
    // These zeros are never touched, so they take no memory.
    let (cpu, bytes, mut len) = (Device::cpu().unwrap(), vec![0u8; 1 << 32], [7u32]);
    let selector = Selector::between(Strategy::Threshold, cpu.clone(), None);
    let mut run = |bytes: &[u8]| {
        let args = named! { "bytes" => bytes, "len" => &mut len };
        selector.run(&count::kernel(), Grid::threads(1), args).map(|_| len[0])
    };
    assert_eq!(run(&bytes[1..]).unwrap(), u32::MAX);
    let outcome = run(&bytes);
    assert!(matches!(outcome, Err(Error::TensorTooLarge { .. })), "{outcome:?}");

    // A stray write to the element after the last would wrap around to the first.
    let rows = cpu.zeros::<[u8; 1000]>(bytes.len() / 1000).map(drop);
    assert!(matches!(rows, Err(Error::TensorTooLarge { .. })), "{rows:?}");
}
