//! The benchmark's work in CubeCL, on its wgpu runtime: a contender of `harness.rs`.
//!
//! Where CubeCL has several ways, each is timed and the fastest counts.

#[path = "../../src/operations/harness.rs"]
#[allow(dead_code)]
mod harness;
mod launches;
mod libraries;

use cubecl::prelude::*;
use cubecl::server::Handle;
use harness::{Bench, Outcome};

pub struct Peer {
    bench: Bench,
    client: Client,
}

const NAME: &str = if cfg!(feature = "spirv") { "CubeCL, SPIR-V" } else { "CubeCL, WGSL" };

impl Peer {
    fn case<T>(
        &self,
        (work, how): (&str, &str),
        run: impl FnMut() -> Outcome<T>,
        check: impl FnOnce(T) -> Outcome,
    ) -> Outcome {
        self.bench.case((work, &format!("{NAME}, {how}")), run, || self.wait(), check)
    }

    fn wait(&self) -> Outcome {
        Ok(cubecl::future::block_on(self.client.sync())?)
    }

    fn upload<T: CubeElement>(&self, values: &[T]) -> Handle {
        self.client.create_from_slice(T::as_bytes(values))
    }

    fn read<T: CubeElement>(&self, handle: &Handle) -> Outcome<Vec<T>> {
        Ok(T::from_bytes(&self.client.read_one(handle.clone())?).to_vec())
    }
}

fn main() -> Outcome {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    if arguments == ["first"] {
        return launches::first_result();
    }
    let peer = Peer { bench: Bench::new(&arguments)?, client: cubecl::Device::default().client() };
    println!("{NAME} on {}", peer.client.name());
    peer.launches()?;
    peer.additions()?;
    peer.transfers()?;
    peer.sum()?;
    peer.products()
}
