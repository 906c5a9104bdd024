//! Prints a line of JSON for each file: how it is read as a log. The scripts in `bench/weights` use it.

fn main() -> std::io::Result<()> {
    for path in std::env::args().skip(1) {
        println!("{}", spill_explore::kinds::log::explain(&std::fs::read(path)?));
    }
    Ok(())
}
