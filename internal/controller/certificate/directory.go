package certificate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Directory is a Source that someone else renews: a folder with tls.crt, tls.key and optionally ca.crt, such as a
// mounted Secret of cert-manager's.
type Directory string

// Load reads the files.
func (d Directory) Load(context.Context) (*Pair, error) {
	data := map[string][]byte{}
	for _, name := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey, caKey} {
		content, err := os.ReadFile(filepath.Join(string(d), name))
		if name == caKey && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading the webhook certificate: %w", err)
		}
		data[name] = content
	}
	pair, err := parsePair(data)
	if err != nil {
		return nil, fmt.Errorf("reading the webhook certificate in %s: %w", d, err)
	}
	return pair, nil
}

// Interval is short, since reading three small files costs next to nothing.
func (Directory) Interval() time.Duration { return 2 * time.Second }
