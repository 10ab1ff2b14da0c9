package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/pedalion/pedalion/internal/image"
	"github.com/pedalion/pedalion/internal/image/registry"
)

// imagesPart lets the engines verify signatures and read registries.
type imagesPart struct {
	options              image.Options
	cache, enableTUF     bool
	tufRoot, trustedRoot string
}

func (p *imagesPart) bindFlags(flags *pflag.FlagSet) {
	o := &p.options
	flags.StringSliceVar(&o.PullSecrets, "image-pull-secrets", nil,
		"Pull Secrets for ClusterPolicies that name no credentials: NAME in the manager's namespace, or NAMESPACE/NAME.")
	flags.StringSliceVar(&o.Providers, "registry-credential-helpers", registry.Providers(),
		"Credential providers for ClusterPolicies that name no credentials.")
	flags.BoolVar(&o.AllowInsecure, "allow-insecure-registry", false, "Permit plain HTTP to registries.")
	flags.BoolVar(&p.cache, "image-verify-cache-enabled", true, "Remember the images that were verified.")
	flags.DurationVar(&o.CacheTTL, "image-verify-cache-ttl-duration", time.Hour, "How long a verification is remembered.")
	flags.IntVar(&o.CacheSize, "image-verify-cache-max-size", 1000, "How many verifications are remembered.")
	flags.BoolVar(&p.enableTUF, "enable-tuf", true, "Use the repository that --tuf-mirror and --tuf-root name.")
	flags.StringVar(&o.TUF.Mirror, "tuf-mirror", "",
		"The TUF repository of the Sigstore instance. Empty is the public one.")
	flags.StringVar(&p.tufRoot, "tuf-root", "", "A file with that repository's root.json.")
	flags.BytesBase64Var(&o.TUF.Root, "tuf-root-raw", nil, "That repository's root.json, in base64.")
	flags.StringVar(&p.trustedRoot, "sigstore-trusted-root", "",
		"A file with the Sigstore instance's trusted_root.json, in place of any TUF repository.")
}

func (p *imagesPart) setup(a *app) (err error) {
	o := &p.options
	o.Outbound, o.Namespace, o.Shared = a.outbound, a.namespace, a.redis
	o.Observe = func(hit bool) { a.metrics.CacheLookup("image", hit) }
	if !p.cache {
		o.CacheTTL = 0
	}
	if err := p.readRoots(); err != nil {
		return err
	}
	if o.SealKey, err = a.replicaKey(); err != nil {
		return err
	}
	service, err := image.NewService(*o)
	if err != nil {
		return err
	}
	for role, engine := range a.engines {
		cluster := image.Cluster{Account: a.cluster.As(role), Catalog: a.cluster.Catalog()}
		verifier := service.As(string(role), cluster.Secret)
		engine.Images, engine.Registry, engine.DryRuns = verifier, verifier, cluster
	}
	return nil
}

func (p *imagesPart) readRoots() (err error) {
	o := &p.options
	if p.tufRoot != "" && o.TUF.Root != nil {
		return errors.New("give only one of --tuf-root and --tuf-root-raw")
	}
	if p.tufRoot != "" {
		if o.TUF.Root, err = os.ReadFile(p.tufRoot); err != nil {
			return fmt.Errorf("--tuf-root: %w", err)
		}
	}
	if !p.enableTUF {
		o.TUF.Mirror, o.TUF.Root = "", nil
	}
	if p.trustedRoot != "" {
		if o.TrustedRoot, err = os.ReadFile(p.trustedRoot); err != nil {
			return fmt.Errorf("--sigstore-trusted-root: %w", err)
		}
	}
	return nil
}
