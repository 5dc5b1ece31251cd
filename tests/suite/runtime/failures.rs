//! Each failure reaches every waiter as an error, and nothing hangs.

use std::future::Future;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake};
use std::time::Duration;

use wgweave::prelude::*;
use wgweave::wgpu::{self, Features};
use wgweave::{Error, Result};

use crate::support::{App, bump, device, message, own_device, read, slow, tensor};

/// Far longer than anything here takes, so that a hang is a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// Has a thread block on the ticket, one await it and one wait with a timeout, around `upset`.
fn outcomes<T: Send + 'static>(ticket: Ticket<T>, upset: impl FnOnce()) -> [Result<T>; 3] {
    let (ticket, (sender, received)) = (Arc::new(ticket), mpsc::channel());
    let ways: [fn(&Ticket<T>) -> _; 3] =
        [|it| it.wait(), |it| pollster::block_on(it), |it| it.wait_timeout(PATIENCE)];
    for way in ways {
        let (ticket, sender) = (Arc::clone(&ticket), sender.clone());
        std::thread::spawn(move || sender.send(way(&ticket)));
    }
    upset();
    [(); 3].map(|()| received.recv_timeout(PATIENCE).expect("a waiter hangs"))
}

#[test]
fn a_device_lost_during_a_read_gives_an_error_or_the_right_values() {
    for device in [own_device(), App::open(Features::empty()).join()] {
        let (mut large, (sums, expected)) =
            (device.zeros::<u32>(3_000_000).unwrap(), slow(&device).unwrap());
        let sequence = device.record("read", |steps| steps.download("sums", &sums)).unwrap();
        for outcome in outcomes(sums.read(), || device.as_wgpu().unwrap().0.destroy()) {
            match outcome {
                Ok(values) => assert_eq!(values[0], expected),
                Err(error) => assert!(matches!(error, Error::DeviceLost { .. }), "{error}"),
            }
        }
        let (sender, called) = mpsc::channel();
        drop(sums.read().on_done(move |outcome| sender.send(outcome.map(drop)).unwrap()));
        for outcome in [
            called.recv_timeout(PATIENCE).unwrap(),
            sequence.evaluate(named! {}).map(drop),
            large.to_vec().map(drop),
            large.write(&vec![1; 3_000_000]),
            large.copy_to(crate::support::device()).map(drop),
            device.synchronize(),
        ] {
            assert!(matches!(outcome, Err(Error::DeviceLost { .. })), "{outcome:?}");
        }
    }
}

#[test]
fn a_kernel_that_does_not_compile_fails_alone() {
    // The division by zero shows only when a pipeline is made.
    let kernel = Kernel::from_wgsl(
        "@group(0) @binding(0) var<storage, read_write> x: array<u32>;
         override divisor: u32 = 0;
         @compute @workgroup_size(1) fn broken() { x[0] = 1 / divisor; }",
    );
    let (kernel, device, one) = (kernel.unwrap(), own_device(), Grid::groups(1));
    let (mut x, pipeline) =
        (device.tensor(&[5u32]).unwrap(), AsyncPipeline::new(&device, 4).unwrap());
    let mut launch = || device.execute_named(&kernel, one, named! { "x" => &mut x });
    assert!(message(launch()).starts_with("kernel `broken` did not compile for this device:\n"));
    assert!(matches!(device.record("broken", |_| launch()), Err(Error::Compile { .. })));
    assert_eq!(read(&x), [5]);

    let ticket = pipeline.submit(&kernel, one, named! { "x" => &mut x }).unwrap();
    assert!(outcomes(ticket, || ()).iter().all(|it| matches!(it, Err(Error::Compile { .. }))));
    assert!(outcomes(x.read(), || ()).iter().all(|it| matches!(it, Err(Error::Poisoned { .. }))));
}

#[test]
fn a_fault_of_the_drivers_own_compiler_names_the_kernel() {
    // NVIDIA's driver 580 fails on this. Other drivers must give its value.
    let product = Kernel::from_wgsl(
        "@group(0) @binding(0) var<storage, read> factors: array<u32>;
         @group(0) @binding(1) var<storage, read_write> x: array<u32>;
         @compute @workgroup_size(64) fn product(@builtin(global_invocation_id) id: vec3<u32>) {
             let wide = u64(factors[8 * id.x + 2]) * u64(factors[8 * id.x + 1]);
             x[8 * id.x] = select(u32(wide), 7u, wide > 4294967295lu);
         }",
    );
    let device = own_device();
    let (mut x, pipeline) =
        (device.tensor(&[0u32; 512]).unwrap(), AsyncPipeline::new(&device, 4).unwrap());
    let factors = device.tensor(&[1u32 << 20; 512]).unwrap();
    let args = named! { "factors" => &factors, "x" => &mut x };
    let ticket = pipeline.submit(&product.unwrap(), Grid::groups(1), args).unwrap();
    for outcome in outcomes(ticket, || ()) {
        match outcome {
            Ok(()) => assert_eq!(read(&x)[0], 7),
            Err(error) => {
                println!("{error}");
                assert!(matches!(error, Error::Compile { kernel, .. } if kernel == "product"));
                assert!(x.to_vec().is_err());
            }
        }
    }
}

#[test]
fn a_callback_runs_once_with_nobody_waiting_and_may_itself_wait() {
    let (sender, called) = mpsc::channel();
    let mut x = tensor(&[1u32]);
    let ticket = x.read().on_done(move |first| {
        bump::launch(device(), Grid::groups(1), &mut x, 1).unwrap();
        sender.send([first.unwrap(), pollster::block_on(x.read()).unwrap()]).unwrap();
    });
    assert_eq!(called.recv_timeout(PATIENCE).unwrap(), [[1], [2]]);
    assert!(outcomes(ticket, || ()).iter().all(Result::is_ok) && called.recv().is_err());
}

#[test]
fn a_panic_in_a_callback_reaches_every_waiter_and_spares_the_device() {
    let device = own_device();
    let (sums, expected) = slow(&device).unwrap();
    let (failing, beside) = (sums.read().on_done(|_| panic!("a slip")), sums.read());
    assert_eq!(outcomes(failing, || ()).map(message), ["your callback panicked: a slip"; 3]);
    assert_eq!(outcomes(beside, || ()).map(|it| it.unwrap()[0]), [expected; 3]);
    assert_eq!(
        message(device.capture_prints(|| panic!("{expected}"))),
        format!("your callback panicked: {expected}")
    );
}

#[test]
fn a_panic_in_a_waker_strands_no_other_future() {
    struct Faulty;
    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            panic!("a faulty executor");
        }
    }
    let device = own_device();
    let (sums, expected) = slow(&device).unwrap();
    let mut ticket = sums.read();
    let _ =
        std::pin::Pin::new(&mut ticket).poll(&mut Context::from_waker(&Arc::new(Faulty).into()));
    assert_eq!(outcomes(ticket, || ()).map(|it| it.unwrap()[0]), [expected; 3]);
    assert_eq!(
        outcomes(slow(&device).unwrap().0.read(), || ()).map(|it| it.unwrap()[0]),
        [expected; 3]
    );
}

#[test]
fn a_panic_in_an_applications_wgpu_callback_hangs_nobody() {
    let app = App::open(Features::empty());
    let device = app.join();
    let (sums, expected) = slow(&device).unwrap();
    device.flush().unwrap();
    // With the kernel still running, this is called in the same poll as the callbacks after it.
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        app.queue.on_submitted_work_done(|| panic!("a slip"))
    }));
    let poll = || {
        drop(
            std::thread::spawn(move || app.device.poll(wgpu::PollType::wait_indefinitely())).join(),
        )
    };
    for outcome in outcomes(sums.read(), poll) {
        match outcome {
            Ok(values) => assert_eq!(values[0], expected),
            Err(error) => assert!(error.to_string().contains("panic"), "{error}"),
        }
    }
}

#[test]
fn a_barrier_that_some_invocations_skip_harms_no_other_tensor() {
    #[kernel(workgroup_size = 64)]
    fn lopsided(x: &mut [u32]) {
        if local_id().x == 0 {
            workgroup_barrier();
        }
        x[1000 + local_id().x as usize] = 9;
    }
    let device = own_device();
    let [before, mut x, after] = [1u32, 2, 3].map(|value| device.tensor(&[value; 64]).unwrap());
    lopsided::launch(&device, Grid::groups(1), &mut x).unwrap();
    assert_eq!([&before, &x, &after].map(read), [[1; 64], [2; 64], [3; 64]]);
}
