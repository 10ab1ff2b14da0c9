package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/authn/github"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Credentials are the ways to sign in, in the order in which they are tried.
type Credentials struct {
	// Secrets come before Providers.
	Secrets []PullSecret
	// Providers are among the names that Providers returns.
	Providers []string
	// Insecure permits plain HTTP.
	Insecure bool
	// PassedOver are credentials that could not be used, with the reason. They are quoted if the registry refuses.
	PassedOver []string
}

// PullSecret maps registries, optionally with wildcards and a path, to credentials.
type PullSecret map[string]authn.AuthConfig

// ParsePullSecret reads the data of a Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg.
func ParsePullSecret(data map[string][]byte) (PullSecret, error) {
	var config struct {
		Auths PullSecret `json:"auths"`
	}
	err := json.Unmarshal(data[".dockerconfigjson"], &config)
	if legacy, ok := data[".dockercfg"]; ok {
		err = json.Unmarshal(legacy, &config.Auths)
	}
	if err != nil {
		return nil, errors.New("it holds no valid .dockerconfigjson or .dockercfg") // err may quote the data
	}
	return config.Auths, nil
}

// find returns the credential of the most specific entry that covers the repository.
func (p PullSecret) find(repo name.Repository) (credential authn.AuthConfig, found bool) {
	longest := -1
	for _, entry := range slices.Sorted(maps.Keys(p)) {
		host, prefix := splitEntry(entry)
		covers := prefix == "" || strings.HasPrefix(repo.RepositoryStr()+"/", prefix+"/")
		if covers && matchesHost(host, repo.RegistryStr()) && len(prefix) >= longest {
			credential, longest = p[entry], len(prefix)
		}
	}
	return credential, longest >= 0
}

// splitEntry reads the spellings that Docker has used, such as https://index.docker.io/v1/.
func splitEntry(entry string) (host, prefix string) {
	entry = strings.TrimPrefix(strings.TrimPrefix(entry, "https://"), "http://")
	host, prefix, _ = strings.Cut(strings.TrimSuffix(entry, "/"), "/")
	if prefix == "v1" || prefix == "v2" {
		prefix = ""
	}
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	return host, prefix
}

// matchesHost compares as the kubelet does: a wildcard stays within one label of the name.
func matchesHost(pattern, host string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, ".", "/"), strings.ReplaceAll(host, ".", "/"))
	return matched || pattern == host
}

// helper is a Docker credential helper program for one cloud's registries.
type helper struct {
	program string
	hosts   []string
}

var (
	keychains = map[string]authn.Keychain{"default": authn.DefaultKeychain, "github": github.Keychain}
	helpers   = map[string]helper{
		"amazon": {"docker-credential-ecr-login", []string{"*.dkr.ecr*.amazonaws.com", "*.dkr.ecr*.amazonaws.com.cn"}},
		"azure":  {"docker-credential-acr-env", []string{"*.azurecr.io", "*.azurecr.cn", "*.azurecr.us"}},
		"google": {"docker-credential-gcr", []string{"gcr.io", "*.gcr.io", "*.pkg.dev"}},
	}
)

// Providers returns the names of the credential providers.
func Providers() []string { return []string{"default", "google", "amazon", "azure", "github"} }

// CheckProviders refuses a provider that does not exist.
func CheckProviders(providers []string) error {
	for _, provider := range providers {
		if !slices.Contains(Providers(), provider) {
			return fmt.Errorf("unknown credential provider %q; the providers are %s",
				provider, strings.Join(Providers(), ", "))
		}
	}
	return nil
}

// find returns the first credential for the repository, or none.
func (c *Credentials) find(ctx context.Context, repo name.Repository) (authn.AuthConfig, error) {
	for _, secret := range c.Secrets {
		if credential, found := secret.find(repo); found {
			return credential, nil
		}
	}
	for _, provider := range c.Providers {
		credential, err := ask(ctx, provider, repo)
		if ctx.Err() != nil || credential != (authn.AuthConfig{}) {
			return credential, ctx.Err()
		}
		if err != nil { // public images need no credential
			c.PassedOver = append(c.PassedOver, fmt.Sprintf("the provider %s: %v", provider, err))
		}
	}
	return authn.AuthConfig{}, nil
}

func ask(ctx context.Context, provider string, repo name.Repository) (authn.AuthConfig, error) {
	keychain, ok := keychains[provider]
	if !ok {
		return helpers[provider].ask(ctx, repo.RegistryStr())
	}
	authenticator, err := authn.Resolve(ctx, keychain, repo)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	credential, err := authn.Authorization(ctx, authenticator)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	return *credential, nil
}

func (h helper) ask(ctx context.Context, host string) (authn.AuthConfig, error) {
	if !slices.ContainsFunc(h.hosts, func(pattern string) bool { return wildcard.Match(pattern, host) }) {
		return authn.AuthConfig{}, nil
	}
	command := exec.CommandContext(ctx, h.program, "get")
	command.Stdin = strings.NewReader(host)
	output, err := command.Output()
	if bytes.Contains(output, []byte("credentials not found")) {
		return authn.AuthConfig{}, nil
	}
	if err != nil {
		return authn.AuthConfig{}, fmt.Errorf("%s: %w", h.program, err)
	}
	var reply struct{ Username, Secret string }
	if json.Unmarshal(output, &reply) != nil {
		return authn.AuthConfig{}, fmt.Errorf("%s did not answer with JSON", h.program)
	}
	if reply.Username == "<token>" {
		return authn.AuthConfig{Username: reply.Username, IdentityToken: reply.Secret}, nil
	}
	return authn.AuthConfig{Username: reply.Username, Password: reply.Secret}, nil
}
