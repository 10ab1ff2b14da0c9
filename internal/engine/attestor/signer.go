// Package attestor says whose signature a policy asks for, and declares how the engine asks whether there is one.
// It turns a policy's attestor sets into plain Signers and counts those that verify. It holds no cryptography.
package attestor

import (
	"cmp"
	"regexp"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

// Kind is the way in which a Signer is trusted. Its text is the field of the policy.
type Kind string

// The kinds of Signer.
const (
	Keys         Kind = "keys"
	Certificates Kind = "certificates"
	Keyless      Kind = "keyless"
)

// SecretScheme starts a key reference that names a Secret: k8s://namespace/name.
const SecretScheme = "k8s://"

// Signer is one party whose signature is wanted, with its variables substituted.
type Signer struct {
	Kind Kind
	// Key is one PEM or PGP public key, or a reference to one, for Keys.
	Key string
	// Cert is the signer's own certificate, for Certificates.
	Cert string
	// Roots are the certificates to chain to. For Keyless the default is Fulcio's.
	Roots string
	// Identity is what the certificate must say, for Keyless.
	Identity Identity
	// Hash is sha224, sha256, sha384 or sha512.
	Hash  string
	Rekor kyvernov1.Rekor
	CTLog kyvernov1.CTLog
	Inherited
}

// Identity is what a signing certificate must say. Empty fields ask for nothing.
type Identity struct {
	Subject, SubjectRegExp string
	Issuer, IssuerRegExp   string
	Extensions             map[string]string
}

// Inherited are the settings that apply to each signer without its own.
type Inherited struct {
	// Annotations must all be signed too.
	Annotations map[string]string
	// Repository holds the signatures, if the image's own does not.
	Repository string
}

// under returns the settings in force for an entry and whatever it nests.
func (i Inherited) under(entry *kyvernov1.Attestor) Inherited {
	if len(entry.Annotations) > 0 {
		i.Annotations = entry.Annotations
	}
	i.Repository = cmp.Or(entry.Repository, i.Repository)
	return i
}

const defaultHash = "sha256"

var pemKey = regexp.MustCompile(`(?s)-----BEGIN (?:RSA )?PUBLIC KEY-----.*?-----END (?:RSA )?PUBLIC KEY-----`)

// signers returns the signers of an entry: one for each of its PEM keys, one otherwise, none if it names no trust.
func signers(entry *kyvernov1.Attestor, inherited Inherited) []Signer {
	s := Signer{Hash: cmp.Or(entry.SignatureAlgorithm, defaultHash), Inherited: inherited.under(entry)}
	switch {
	case entry.Keys != nil:
		return s.withLogs(entry.Keys.Logs).withKeys(entry.Keys)
	case entry.Certificates != nil:
		s.Kind, s.Cert, s.Roots = Certificates, entry.Certificates.Cert, entry.Certificates.CertChain
		return []Signer{s.withLogs(entry.Certificates.Logs)}
	case entry.Keyless != nil:
		k := entry.Keyless
		s.Kind, s.Roots = Keyless, k.Roots
		s.Identity = Identity{
			Subject: k.Subject, SubjectRegExp: k.SubjectRegExp,
			Issuer: k.Issuer, IssuerRegExp: k.IssuerRegExp,
			Extensions: k.AdditionalExtensions,
		}
		return []Signer{s.withLogs(k.Logs)}
	}
	return nil
}

func (s Signer) withLogs(logs kyvernov1.Logs) Signer {
	if logs.Rekor != nil {
		s.Rekor = *logs.Rekor
	}
	if logs.CTLog != nil {
		s.CTLog = *logs.CTLog
	}
	return s
}

func (s Signer) withKeys(keys *kyvernov1.KeyAttestor) []Signer {
	s.Kind = Keys
	// The CRD fills in both algorithm fields, so the one that was written is the one that differs from the default.
	if s.Hash == defaultHash {
		s.Hash = cmp.Or(keys.SignatureAlgorithm, defaultHash)
	}
	switch {
	case keys.PublicKeys != "":
		s.Key = keys.PublicKeys
	case keys.Secret != nil:
		s.Key = SecretScheme + keys.Secret.Namespace + "/" + keys.Secret.Name
	default:
		s.Key = keys.KMS
	}
	var each []Signer
	for _, key := range pemKey.FindAllString(s.Key, -1) {
		one := s
		one.Key = key
		each = append(each, one)
	}
	if each == nil {
		return []Signer{s}
	}
	return each
}
