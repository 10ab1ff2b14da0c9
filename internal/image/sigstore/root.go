package sigstore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tuf"
	"github.com/theupdateframework/go-tuf/v2/metadata/fetcher"
)

// Root is the authorities and logs of a Sigstore instance.
type Root struct {
	// Fingerprint changes whenever the content does.
	Fingerprint string
	material
}

// ParseRoot reads a trusted_root.json.
func ParseRoot(data []byte) (*Root, error) {
	parsed, err := root.NewTrustedRootFromJSON(data)
	if err != nil {
		return nil, fmt.Errorf("invalid Sigstore trusted root: %w", err)
	}
	sum := sha256.Sum256(data)
	return &Root{Fingerprint: hex.EncodeToString(sum[:]), material: material{
		authorities:  parsed.FulcioCertificateAuthorities(),
		timestampers: parsed.TimestampingAuthorities(),
		rekor:        parsed.RekorLogs(),
		ctLogs:       parsed.CTLogs(),
	}}, nil
}

// TUF is a repository that publishes an instance's root. The zero value is that of the public instance.
type TUF struct {
	// Mirror is the repository's URL.
	Mirror string
	// Root is the root.json that its metadata must descend from.
	Root []byte
}

// Fetch returns the repository's current trusted_root.json. It writes nothing to disk.
func (t TUF) Fetch(ctx context.Context, client *http.Client) ([]byte, error) {
	download := fetcher.NewDefaultFetcher()
	download.SetHTTPClient(boundClient{ctx, client})
	options := tuf.DefaultOptions().WithDisableLocalCache().WithFetcher(download)
	options.RepositoryBaseURL = cmp.Or(t.Mirror, options.RepositoryBaseURL)
	if t.Root != nil {
		options.Root = t.Root
	}
	repository, err := tuf.New(options)
	if err != nil {
		return nil, fmt.Errorf("reading the TUF repository %s: %w", options.RepositoryBaseURL, err)
	}
	data, err := repository.GetTarget("trusted_root.json")
	if err != nil {
		return nil, fmt.Errorf("reading trusted_root.json from %s: %w", options.RepositoryBaseURL, err)
	}
	return data, nil
}

// boundClient gives a deadline to the requests of a library that takes no context.
type boundClient struct {
	ctx    context.Context
	client *http.Client
}

func (b boundClient) Do(request *http.Request) (*http.Response, error) {
	return b.client.Do(request.WithContext(b.ctx))
}
