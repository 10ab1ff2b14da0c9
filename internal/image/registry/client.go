// Package registry reads manifests, blobs and referrers from OCI registries, within size limits.
// What it returns for a digest has that digest. An outage, throttling and an oversized reply are reported as
// attestor.ErrUnavailable; a refusal or a missing object is a plain error.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pedalion/pedalion/internal/engine/attestor"
	"github.com/pedalion/pedalion/internal/lookup/outbound"
)

const (
	maxManifestSize = 4 << 20
	maxBlobSize     = 10 << 20
	// maxSessionSize bounds all the blobs that one verification reads.
	maxSessionSize = 32 << 20
	maxReferrers   = 50
	maxSignIns     = 256
)

// Client opens sessions with registries, and remembers where it has signed in.
type Client struct {
	transport http.RoundTripper
	signIns   *lru.Cache[signIn, http.RoundTripper]
}

type signIn struct {
	repository string
	credential authn.AuthConfig
	insecure   bool
}

// NewClient returns a client that makes its calls through out.
func NewClient(out *outbound.Client) *Client {
	signIns, _ := lru.New[signIn, http.RoundTripper](maxSignIns) // the only error is a size that is not positive
	return &Client{transport: out.HTTP().Transport, signIns: signIns}
}

// Open signs in to a repository. The session serves one verification and is not safe for concurrent use.
func (c *Client) Open(ctx context.Context, repository string, credentials *Credentials) (*Session, error) {
	var options []name.Option
	if credentials.Insecure {
		options = append(options, name.Insecure)
	}
	repo, err := name.NewRepository(repository, options...)
	if err != nil {
		return nil, err
	}
	credential, err := credentials.find(ctx, repo)
	if err != nil {
		return nil, attestor.Unavailable(fmt.Errorf("getting credentials for %s: %w", repo.RegistryStr(), err))
	}
	key := signIn{repository: repo.Name(), credential: credential, insecure: credentials.Insecure}
	s := &Session{repo: repo, passedOver: credentials.PassedOver, forget: func() { c.signIns.Remove(key) }}

	authenticated, ok := c.signIns.Get(key)
	if !ok {
		if authenticated, err = c.signIn(ctx, repo, key); err != nil {
			return nil, s.explain(err)
		}
		c.signIns.Add(key, authenticated)
	}
	s.options = []remote.Option{remote.WithContext(ctx), remote.WithTransport(authenticated)}
	return s, nil
}

func (c *Client) signIn(ctx context.Context, repo name.Repository, key signIn) (http.RoundTripper, error) {
	auth := authn.Anonymous
	if key.credential != (authn.AuthConfig{}) {
		auth = authn.FromConfig(key.credential)
	}
	// One quick retry: the request that waits for this has a deadline of seconds. A 429 is not retried.
	retrying := transport.NewRetry(guard{next: c.transport, insecure: key.insecure},
		transport.WithRetryBackoff(remote.Backoff{Duration: 100 * time.Millisecond, Steps: 2}),
		transport.WithRetryStatusCodes(http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout),
		transport.WithRetryPredicate(func(err error) bool {
			refusal, ok := errors.AsType[*transport.Error](err)
			return ok && refusal.StatusCode >= http.StatusInternalServerError
		}))
	return transport.NewWithContext(ctx, repo.Registry, auth, transport.NewUserAgent(retrying, "pedalion"),
		[]string{repo.Scope(transport.PullScope)})
}

// guard bounds every reply, and refuses the plain HTTP that the library would use for any private address.
type guard struct {
	next     http.RoundTripper
	insecure bool
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !g.insecure && !isLoopback(request.URL.Hostname()) {
		return nil, errors.New("plain HTTP needs --allow-insecure-registry or allowInsecureRegistry")
	}
	response, err := g.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxBlobSize)
	}
	return response, err
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
