package certificate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// caKey is where cert-manager puts the CA, beside tls.crt and tls.key.
const caKey = "ca.crt"

// Pair is a certificate with its private key, and the CAs that vouch for it.
type Pair struct {
	tls.Certificate
	CAs Authorities
}

// parsePair reads the entries of a TLS Secret. Without ca.crt, the end of the chain stands for the CA.
func parsePair(data map[string][]byte) (*Pair, error) {
	certificate, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	cas := parseAuthorities(data[caKey])
	if len(cas) == 0 {
		chain := parseAuthorities(data[corev1.TLSCertKey])
		cas = chain[len(chain)-1:]
	}
	return &Pair{Certificate: certificate, CAs: cas}, nil
}

// due reports whether less than a third of the certificate's life is left.
func (p *Pair) due(now time.Time) bool {
	return p.Leaf.NotAfter.Sub(now) < p.Leaf.NotAfter.Sub(p.Leaf.NotBefore)/3
}

// issue makes a key and its certificate, as the entries of a TLS Secret. With no CA the certificate signs itself.
func issue(template *x509.Certificate, ca *Pair) (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generating a key: %w", err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, fmt.Errorf("encoding a key: %w", err)
	}
	data := map[string][]byte{corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})}

	parent, signer := template, any(key)
	if ca != nil {
		parent, signer = ca.Leaf, ca.PrivateKey
		data[caKey] = ca.CAs.pem()
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate: %w", err)
	}
	data[corev1.TLSCertKey] = Authorities{{Raw: der}}.pem()
	return data, nil
}

// Authorities is a bundle of CA certificates.
type Authorities []*x509.Certificate

// parseAuthorities skips what is not a certificate, as the API server does with a caBundle.
func parseAuthorities(text []byte) Authorities {
	var cas Authorities
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if ca, err := x509.ParseCertificate(block.Bytes); err == nil {
			cas = append(cas, ca)
		}
	}
	return cas
}

func (a Authorities) pem() []byte {
	var text []byte
	for _, ca := range a {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})...)
	}
	return text
}

// trust reports whether a client with this bundle accepts the certificate.
func (a Authorities) trust(certificate tls.Certificate, now time.Time) bool {
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	for _, ca := range a {
		options.Roots.AddCert(ca)
	}
	intermediates, err := x509.ParseCertificates(slices.Concat(certificate.Certificate[1:]...))
	if err != nil {
		return false
	}
	for _, intermediate := range intermediates {
		options.Intermediates.AddCert(intermediate)
	}
	_, err = certificate.Leaf.Verify(options)
	return err == nil
}
