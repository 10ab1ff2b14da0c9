package v1

// AttestorSet is a group of signers.
type AttestorSet struct {
	// Count is how many entries must have signed. The default is all.
	// +kubebuilder:validation:Minimum=1
	Count *int `json:"count,omitempty"`
	// Entries are the signers.
	Entries []Attestor `json:"entries,omitempty"`
}

// Attestor is a signer: exactly one of keys, certificates, keyless and attestor.
type Attestor struct {
	// Keys trusts public keys.
	Keys *KeyAttestor `json:"keys,omitempty"`
	// Certificates trusts a certificate or a chain.
	Certificates *CertificateAttestor `json:"certificates,omitempty"`
	// Keyless trusts an identity.
	Keyless *KeylessAttestor `json:"keyless,omitempty"`
	// Attestor is a nested set.
	Attestor *JSON `json:"attestor,omitempty"`
	// Annotations must all be in the signed payload.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Repository holds this signer's signatures.
	Repository string `json:"repository,omitempty"`
	// SignatureAlgorithm is sha224, sha256, sha384 or sha512.
	// +kubebuilder:default=sha256
	SignatureAlgorithm string `json:"signatureAlgorithm,omitempty"`
}

// KeyAttestor trusts public keys.
type KeyAttestor struct {
	Logs `json:",inline"`

	// PublicKeys are PEM keys, or k8s://namespace/name of a Secret.
	PublicKeys string `json:"publicKeys,omitempty"`
	// Secret holds the key under cosign.pub.
	Secret *ObjectName `json:"secret,omitempty"`
	// KMS is the URI of a key in a key management service.
	KMS string `json:"kms,omitempty"`
	// SignatureAlgorithm is sha224, sha256, sha384 or sha512.
	// +kubebuilder:default=sha256
	SignatureAlgorithm string `json:"signatureAlgorithm,omitempty"`
}

// CertificateAttestor trusts a certificate or a chain.
type CertificateAttestor struct {
	Logs `json:",inline"`

	// Cert is the signer's PEM certificate.
	Cert string `json:"cert,omitempty"`
	// CertChain holds the PEM certificates that the signer's must chain to.
	CertChain string `json:"certChain,omitempty"`
}

// KeylessAttestor trusts an identity in a short-lived certificate.
type KeylessAttestor struct {
	Logs `json:",inline"`

	// Subject is a wildcard for the identity.
	Subject string `json:"subject,omitempty"`
	// SubjectRegExp is a regular expression for the identity.
	SubjectRegExp string `json:"subjectRegExp,omitempty"`
	// Issuer is a wildcard for the OIDC issuer.
	Issuer string `json:"issuer,omitempty"`
	// IssuerRegExp is a regular expression for the OIDC issuer.
	IssuerRegExp string `json:"issuerRegExp,omitempty"`
	// Roots are the PEM certificates to trust, in place of Fulcio's.
	Roots string `json:"roots,omitempty"`
	// AdditionalExtensions are wildcards for the certificate's extensions.
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
}

// Logs are the transparency logs that must know a signature.
type Logs struct {
	// Rekor is the log of signatures.
	Rekor *Rekor `json:"rekor,omitempty"`
	// CTLog is the log of certificates.
	CTLog *CTLog `json:"ctlog,omitempty"`
}

// Rekor is a transparency log of signatures.
type Rekor struct {
	// URL is the log's address. The default is Sigstore's.
	URL string `json:"url,omitempty"`
	// PublicKey is the log's PEM key.
	PublicKey string `json:"pubkey,omitempty"`
	// IgnoreTlog accepts signatures that are in no log.
	IgnoreTlog bool `json:"ignoreTlog,omitempty"`
}

// CTLog is a transparency log of certificates.
type CTLog struct {
	// PublicKey is the log's PEM key.
	PublicKey string `json:"pubkey,omitempty"`
	// IgnoreSCT accepts certificates that are in no log.
	IgnoreSCT bool `json:"ignoreSCT,omitempty"`
	// TSACertChain holds the PEM certificates that verify a signed timestamp.
	TSACertChain string `json:"tsaCertChain,omitempty"`
}
