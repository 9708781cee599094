fn main() {
    lagtail::main()
}
