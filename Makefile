SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build
# Every target is a command. Go's build cache knows what is out of date.
.PHONY: $(shell sed -n 's/^\([a-z][a-z0-9-]*\):.*/\1/p' Makefile)

VERSION ?= 0.2.0
IMG ?= pedalion:$(VERSION)
BUNDLE_IMG ?= pedalion-bundle:$(VERSION)
CATALOG_IMG ?= pedalion-catalog:$(VERSION)
# CONFIG is the Kustomize folder to deploy: config/default, or one of config/overlays.
CONFIG ?= config/default
CONTAINER_TOOL ?= docker
# DIST is where the OLM bundle and its catalog are written.
DIST ?= dist
# WEBHOOK_URL is where the API server reaches the manager of `make run`.
WEBHOOK_URL ?= https://127.0.0.1:9443
# RELEASED is the commit from which test-e2e upgrades.
RELEASED := 854339ff797562595254dc02d505ee8b4bb5cbd1
CORPUS ?= ../shared/corpus
FUZZTIME ?= 20s
CONCURRENT := $(addprefix ./internal/,engine policyset webhook/... controller/... lookup/... telemetry/... image/...)
# The image is optimized with this profile. That compiles every dependency again, so only what measures or tests the
# manager as it is shipped does the same.
PROFILE := cmd/manager.pgo
PGO ?= off
bench bench-scale test-e2e: PGO = $(PROFILE)
# With the profile, bin/manager also does without the C library, like the image.
AS_SHIPPED = $(if $(filter off,$(PGO)),,CGO_ENABLED=0)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
export PGO VERSION IMG BUNDLE_IMG CATALOG_IMG CONFIG

# gRPC's trace pages use templates, and those keep the linker from dropping unused methods: a third of the manager.
export GOFLAGS := $(filter-out -tags=%,$(shell go env GOFLAGS)) -tags=grpcnotrace

BIN := $(CURDIR)/bin
LDFLAGS := -s -w -X main.version=$(VERSION) -X github.com/pedalion/pedalion/internal/cli.version=$(VERSION)
# A recipe that starts with this has a control plane's programs at hand.
WITH_CLUSTER := KUBEBUILDER_ASSETS=$$(hack/find-control-plane.sh); export KUBEBUILDER_ASSETS;
WITH_KUBECTL := command -v kubectl >/dev/null || PATH=$$PATH:$$(hack/find-control-plane.sh);

CONTROLLER_GEN_VERSION := v0.23.0
CHAINSAW_VERSION := v0.2.12
GOLANGCI_LINT_VERSION := 2.12.2
HELM_VERSION := v4.3.2
KUBEBUILDER_VERSION := v4.16.0
CONTROLLER_GEN ?= $(BIN)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
CHAINSAW ?= $(BIN)/chainsaw-$(CHAINSAW_VERSION)
GOLANGCI_LINT ?= $(BIN)/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
HELM ?= $(BIN)/helm-$(HELM_VERSION)/helm
KUBEBUILDER ?= $(BIN)/kubebuilder-$(KUBEBUILDER_VERSION)/kubebuilder
CERT_MANAGER := $(BIN)/cert-manager-$(shell awk '/cert-manager/ { print $$2 }' go.mod)/cert-manager
# The linter's cache remembers findings by content, with the path they had. Shared among checkouts, it would point
# into another one, and findings in generated files would no longer be recognised as such.
export GOLANGCI_LINT_CACHE := $(BIN)/lint-cache
PEERS := $(BIN)/peers
export PATH := $(dir $(HELM)):$(dir $(CERT_MANAGER)):$(PATH):$(PEERS)/bin
# In CI a spec whose tool is missing fails, so every tool is fetched there, Debian's packages included.
IN_CI := $(filter true,$(CI))
TEST_TOOLS := $(if $(IN_CI),tools,peers)

help: ## List the targets.
	@awk -F ':.*## ' '/^##@/ { print "\n" substr($$0, 5) } /^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

##@ Try it

build: ## Build bin/manager and bin/pedalion.
	$(AS_SHIPPED) go build -pgo=$(PGO) -ldflags '$(LDFLAGS)' -o bin/manager ./cmd
	go build -ldflags '$(LDFLAGS)' -o bin/pedalion ./cmd/pedalion

demo: build ## Start a control plane and the manager on loopback, and show policies at work.
	@$(WITH_CLUSTER) go run ./test/demo

demo-shell: build ## The same, then a shell whose kubectl talks to that cluster.
	@$(WITH_CLUSTER) go run ./test/demo -shell

run: build ## Run the manager here, for kubectl's current cluster, which must reach it at WEBHOOK_URL.
	@$(WITH_KUBECTL) kubectl apply --server-side -k config/local
	bin/manager --webhook-url=$(WEBHOOK_URL) $(ARGS)

##@ Check it

test: test-unit test-integration ## Run the unit and integration tests.

test-unit: build $(TEST_TOOLS) ## Run all tests but those of test/integration, test/faults and test/e2e.
	$(WITH_CLUSTER) go test -vet=off -ldflags=-w $$(go list ./... | grep -Ev '/test/(integration|faults|e2e)$$')

# Specs mostly wait, so this many processes share them, each with a control plane of about 1 GiB.
PROCS ?= $(if $(ARGS),1,3)
GINKGO = go run github.com/onsi/ginkgo/v2/ginkgo --procs=$(PROCS) --vet=off --ldflags=-w --timeout=90m
test-integration: build $(TEST_TOOLS) ## Test the manager against a real API server. ARGS=-ginkgo.focus=TEXT picks specs.
	$(WITH_CLUSTER) $(GINKGO) ./test/integration -- $(ARGS)

# The churn test sends at least this many requests. With 0 it makes each of its changes once.
CHURN_REQUESTS ?= 100000
test-faults: build $(TEST_TOOLS) ## Kill, restart and disturb the manager and its control plane.
	$(WITH_CLUSTER) $(GINKGO) ./test/faults -- -churn.requests=$(CHURN_REQUESTS) $(ARGS)

test-e2e: e2e-tools ## Test the image on a real node, or in the empty cluster that E2E_KUBECONFIG names.
	$(WITH_CLUSTER) hack/e2e.sh '$(LDFLAGS)' $(RELEASED) $(ARGS)

test-e2e-core: e2e-tools ## Run the part of test-e2e that every change must pass.
	$(WITH_CLUSTER) hack/e2e.sh '$(LDFLAGS)' '' -ginkgo.label-filter=core $(ARGS)

test-chart: $(HELM) ## Check the Helm chart against the Kustomize manifests.
	$(MAKE) test-integration ARGS=-ginkgo.focus=Helm

test-scaffold: $(KUBEBUILDER) $(CONTROLLER_GEN) ## Check that a copy of the project builds after kubebuilder create api.
	@$(WITH_KUBECTL) hack/test-scaffold.sh $(KUBEBUILDER) $(CONTROLLER_GEN)

# The detector needs every dependency compiled again, which is quicker without optimisation.
test-race: $(TEST_TOOLS) ## Run the tests of the concurrent packages under the race detector.
	$(WITH_CLUSTER) go test -vet=off -ldflags=-w -race -gcflags='all=-dwarf=false -N -l' $(CONCURRENT)

fuzz: ## Run each fuzz target for FUZZTIME.
	@grep -rHoE '^func Fuzz\w+' --include='*_test.go' api cmd internal | while IFS=': ' read -r file _ target; do \
	  echo "$$target in $$file"; go test "./$${file%/*}" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME); done

conformance: build $(CHAINSAW) ## Run the cases of CORPUS whose path matches RUN. ARGS=-help lists more options.
	@$(WITH_CLUSTER) go run -exec hack/own-network.sh ./test/conformance \
	  -corpus '$(CORPUS)' -run '$(value RUN)' -chainsaw '$(CHAINSAW)' $(ARGS)

bench: build ## Measure the webhook against a handler that does nothing and, without ARGS, go on to bench-scale.
	@$(WITH_CLUSTER) go run ./test/bench $(ARGS)
	@$(if $(ARGS),,$(MAKE) --no-print-directory bench-scale)

bench-scale: build ## Run the long benchmarks in test/bench's folders, or the one that BENCH names.
	@$(WITH_CLUSTER) for main in test/bench/$(or $(BENCH),*)/main.go; do go run "./$${main%/*}" $(ARGS); done

lint: $(GOLANGCI_LINT) ## Run the linters.
	$(GOLANGCI_LINT) run

vet: ## Run go vet.
	go vet ./...

check-generated: generate manifests docs ## Fail if a generated file differs from the one committed.
	@git diff --exit-code --stat -- api config charts docs/reference || \
	  { echo 'Commit what make generate manifests docs changed.'; false; }

##@ Generate

generate: $(CONTROLLER_GEN) ## Generate the API types' DeepCopy methods.
	$(CONTROLLER_GEN) object:headerFile=hack/boilerplate.go.txt paths=./api/...

manifests: $(CONTROLLER_GEN) role ## Generate the CRDs and the manager's role.
	hack/generate-crds.sh $(CONTROLLER_GEN)

role: $(CONTROLLER_GEN) ## Generate only config/rbac/role.yaml, from the +kubebuilder:rbac markers.
	$(CONTROLLER_GEN) rbac:roleName='"pedalion:manager"' paths='{./cmd/...,./internal/...}'

docs: build ## Generate docs/reference.
	go run ./hack/reference

profile: build ## Record the profile with which the image is optimized, from a short run of make bench.
	$(WITH_CLUSTER) hack/profile.sh $(PROFILE)

fmt: $(GOLANGCI_LINT) ## Format the code.
	$(GOLANGCI_LINT) fmt

##@ Ship it

docker-build: ## Build the manager's image, IMG.
	$(CONTAINER_TOOL) build --build-arg VERSION=$(VERSION) -t $(IMG) .

image: docker-build

docker-push: ## Push IMG.
	$(CONTAINER_TOOL) push $(IMG)

build-installer: ## Write CONFIG as one file, dist/install.yaml.
	mkdir -p dist
	$(WITH_KUBECTL) hack/render.sh $(CONFIG) >dist/install.yaml

bundle: ## Write and validate an OLM bundle and its catalog, in DIST.
	$(WITH_KUBECTL) hack/render.sh config/manifests | go run ./hack/bundle -version $(VERSION) -image $(BUNDLE_IMG) -out $(DIST)

bundle-images: bundle ## Build BUNDLE_IMG and CATALOG_IMG.
	$(CONTAINER_TOOL) build -t $(BUNDLE_IMG) -f $(DIST)/bundle.Dockerfile $(DIST)
	$(CONTAINER_TOOL) build -t $(CATALOG_IMG) -f $(DIST)/catalog.Dockerfile $(DIST)

install: ## Apply the CRDs alone, in kubectl's current cluster.
	@$(WITH_KUBECTL) kubectl apply --server-side -k config/crd $(ARGS)

uninstall: ## Delete the CRDs, and with them every policy, exception and report.
	@$(WITH_KUBECTL) kubectl delete --ignore-not-found -k config/crd

deploy: ## Install in kubectl's current cluster: through OLM if it is there, else through Kustomize.
	@$(WITH_KUBECTL) hack/deploy.sh $(ARGS)

undeploy: ## Remove the manager and its webhook configurations. Policies and generated objects stay.
	@$(WITH_KUBECTL) hack/undeploy.sh

dist: ## Build archives of the CLI for PLATFORMS, in dist.
	@hack/dist.sh '$(LDFLAGS)' $(PLATFORMS)

##@ Tools

assets: ## Print the folder of the control plane's programs, for KUBEBUILDER_ASSETS.
	@hack/find-control-plane.sh

chainsaw: $(CHAINSAW) ## Build Chainsaw ahead of make conformance.

peers: ## Fetch redis-server and cosign, if micromamba is there. Specs that need a missing one are skipped.
	@if command -v micromamba >/dev/null && [[ ! -d $(PEERS) ]]; then \
	  micromamba create -q -y -p $(PEERS) -c conda-forge redis-server=8.8.0 cosign=3.0.4; fi

tools: peers $(HELM) ## Fetch all that make test can use. This installs Debian packages.
	@hack/install-packages.sh git docker-registry promtool=prometheus $(if $(PEDALION_BROWSER),,chromium)

node-tools: ## Install the Debian packages that the node of test-e2e needs.
	@hack/install-packages.sh containerd runc catatonit iptables ip=iproute2 pgrep=procps openssl \
	  /usr/lib/cni/bridge=containernetworking-plugins

e2e-tools: $(HELM) $(CERT_MANAGER) $(if $(E2E_KUBECONFIG),,$(if $(IN_CI),node-tools)) ## Fetch ahead of test-e2e.

$(CONTROLLER_GEN):
	GOBIN=$(@D) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

$(CHAINSAW):
	hack/install-chainsaw.sh $(CHAINSAW_VERSION) $@

$(HELM):
	hack/build-tool.sh $@ helm.sh/helm/v4/cmd/helm@$(HELM_VERSION)

$(KUBEBUILDER):
	hack/build-tool.sh $@ sigs.k8s.io/kubebuilder/v4@$(KUBEBUILDER_VERSION)

$(CERT_MANAGER):
	hack/build-tool.sh $@ hack/certmanager/main.go

$(GOLANGCI_LINT):
	if command -v micromamba >/dev/null; then \
	  micromamba create -q -y -p $(@D:/bin=) -c conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION); \
	else GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION); fi
