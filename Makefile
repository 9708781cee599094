# docs/development.md says what each target needs.
.PHONY: test field-test demo bench bench-judging week fuzz lint dashboards dist

# `tests/tools.sh` may install programs here.
export PATH := $(PATH):$(CURDIR)/target/tools/bin
FUZZ_SECONDS ?= 600

# Most tests wait on a broker, so more threads than cores pay off. ONLY=lag runs those with "lag" in their name.
test:
	tests/tools.sh test
	cargo test --locked --features kerberos -- --test-threads=4 $(ONLY)

# Two scripts of over twenty minutes each, with real clients at their default timings. ONLY=field or ONLY=frameworks runs one.
# It shares the build of `make test`.
field-test:
	tests/tools.sh test
	cargo build --locked --features kerberos --bin lagtail --example librdkafka_member
	cargo test --locked --features kerberos --lib -- --ignored --nocapture --test-threads=1 $(ONLY)::on_a_real_broker

# FEATURES="--features kerberos" reuses the build of `make test`.
demo:
	tests/tools.sh demo
	cargo build --locked $(FEATURES) --bin lagtail --example demo
	target/debug/examples/demo target/debug/lagtail

# KMINION, KMINION_TAILING, KAFKA_EXPORTER, KLAG_EXPORTER, BURROW and EARLIER_LAGTAIL each take the path of that binary.
# ONLY names workloads.
bench:
	tests/tools.sh bench
	cargo bench --locked --bench scale -- $(ONLY)

# It needs no broker, and shares the build of `make test`.
bench-judging:
	cargo test --locked --features kerberos --lib -- --ignored --nocapture judging_time

# A simulated week, in which neither lagtail's memory nor its history file may outgrow its bounds.
week:
	cargo test --locked --features kerberos --lib -- --ignored --nocapture week

# The decoders are safe Rust, and librdkafka does not configure under a sanitizer.
fuzz:
	for target in records share_records assignments; do cargo fuzz run --sanitizer none $$target -- -max_total_time=$(FUZZ_SECONDS) || exit; done

lint:
	tests/tools.sh lint
	cargo fmt --all --check
	rustfmt --edition 2024 --check fuzz/src/lib.rs fuzz/fuzz_targets/*.rs
	cargo clippy --locked --workspace --all-targets --features kerberos -- -D warnings
	cargo deny --locked check licenses
	for module in dashboards/generator tests/clients/go; do (cd $$module && test -z "$$(gofmt -l .)" && go vet ./...) || exit; done
	cd tests/clients/node && npm ci --no-audit --no-fund && npm run lint && npm run lint-page
	shellcheck .ci/run deploy/*.sh tests/*.sh
	helm lint --quiet deploy/helm/lagtail
	actionlint
	docker-compose -f deploy/compose/compose.yaml config --quiet

# It then unpacks the tarball elsewhere, and runs it against a TLS broker.
dist:
	tests/tools.sh dist
	deploy/dist.sh
	cargo test --locked --features kerberos --test live -- --ignored dist::

dashboards:
	cd dashboards/generator && go run . ..
