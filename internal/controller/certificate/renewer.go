package certificate

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// The Secrets of the built-in renewer. Deleting one renews it.
const (
	CASecret   = "pedalion-webhook-ca"
	PairSecret = "pedalion-webhook-pair"
)

const (
	caLifetime   = 3 * 365 * 24 * time.Hour
	pairLifetime = 90 * 24 * time.Hour
	// backdate allows for API servers whose clocks are behind ours.
	backdate = time.Hour
)

// Renewer is a Source that issues its own CA and pair, and renews each when two thirds of its life are over.
// Replicas share them through two Secrets: whichever finds one due first writes it.
type Renewer struct {
	// Client must not read from a cache.
	Client    client.Client
	Namespace string
	// Hosts are the names and addresses by which the API server calls the webhook.
	Hosts []string
	Clock clock.PassiveClock
}

// Load returns the stored pair, after renewing whatever is missing, damaged or due.
func (r *Renewer) Load(ctx context.Context) (*Pair, error) {
	now := r.Clock.Now()
	ca, err := r.ensure(ctx, CASecret,
		func(stored *Pair) bool { return stored.Leaf.IsCA && !stored.due(now) },
		func() (map[string][]byte, error) { return issue(caTemplate(now), nil) })
	if err != nil {
		return nil, err
	}
	return r.ensure(ctx, PairSecret,
		func(stored *Pair) bool {
			return !stored.due(now) && ca.CAs.trust(stored.Certificate, now) && r.coveredBy(stored.Leaf)
		},
		func() (map[string][]byte, error) { return issue(r.pairTemplate(now), ca) })
}

// Interval bounds the time that a deleted Secret stays missing.
func (*Renewer) Interval() time.Duration { return 10 * time.Second }

// ensure returns the pair in a Secret if it is good, and otherwise stores a new one.
func (r *Renewer) ensure(
	ctx context.Context, name string, good func(*Pair) bool, renew func() (map[string][]byte, error),
) (*Pair, error) {
	var secret *corev1.Secret
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultRetry, lostRace, func() error {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: name}, Type: corev1.SecretTypeTLS}
		_, err := controllerutil.CreateOrUpdate(ctx, r.Client, secret, func() error {
			stored, err := parsePair(secret.Data)
			if err != nil || !good(stored) {
				secret.Data, err = renew()
			}
			return err
		})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("keeping Secret %s/%s: %w", r.Namespace, name, err)
	}
	return parsePair(secret.Data)
}

func (r *Renewer) coveredBy(leaf *x509.Certificate) bool {
	return !slices.ContainsFunc(r.Hosts, func(host string) bool { return leaf.VerifyHostname(host) != nil })
}

func caTemplate(now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Pedalion webhook CA"},
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(caLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
}

func (r *Renewer) pairTemplate(now time.Time) *x509.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Pedalion webhook"},
		NotBefore:   now.Add(-backdate),
		NotAfter:    now.Add(pairLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range r.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}
