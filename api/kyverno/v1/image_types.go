package v1

// ImageVerification says who must have signed some images, and what must be attested about them.
type ImageVerification struct {
	// ImageReferences are wildcards for the images to verify.
	ImageReferences []string `json:"imageReferences,omitempty"`
	// SkipImageReferences are wildcards for images to leave out.
	SkipImageReferences []string `json:"skipImageReferences,omitempty"`
	// Type is the signature format. The default is Cosign.
	// +kubebuilder:validation:Enum=Cosign;SigstoreBundle;Notary
	Type string `json:"type,omitempty"`
	// FailureAction is Enforce (deny), Audit (report) or Skip (do not run). The default is the policy's.
	FailureAction FailureAction `json:"failureAction,omitempty"`
	// Attestors are sets of signers. Every set must hold.
	Attestors []AttestorSet `json:"attestors,omitempty"`
	// Attestations are signed statements that the image must have.
	Attestations []Attestation `json:"attestations,omitempty"`
	// Validate judges the named attestations together.
	Validate *ImageValidation `json:"validate,omitempty"`
	// Annotations must all be in the signed payload.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Repository holds the signatures, if the image's own does not.
	Repository string `json:"repository,omitempty"`
	// CosignOCI11 looks for Cosign signatures among the image's referrers first.
	CosignOCI11 bool `json:"cosignOCI11,omitempty"`
	// MutateDigest pins each image to its digest.
	// +kubebuilder:default=true
	MutateDigest *bool `json:"mutateDigest,omitempty"`
	// VerifyDigest fails images that have no digest.
	// +kubebuilder:default=true
	VerifyDigest *bool `json:"verifyDigest,omitempty"`
	// Required fails images that were not verified.
	// +kubebuilder:default=true
	Required *bool `json:"required,omitempty"`
	// UseCache reuses recent verifications of the same digest.
	// +kubebuilder:default=true
	UseCache *bool `json:"useCache,omitempty"`
	// ImageRegistryCredentials replace the operator's credentials.
	ImageRegistryCredentials *ImageRegistryCredentials `json:"imageRegistryCredentials,omitempty"`

	// Image is the older spelling of one entry of imageReferences.
	Image string `json:"image,omitempty"`
	// Key is the older spelling of an attestor's keys.publicKeys.
	Key string `json:"key,omitempty"`
	// Issuer is the older spelling of an attestor's keyless.issuer.
	Issuer string `json:"issuer,omitempty"`
	// Subject is the older spelling of an attestor's keyless.subject.
	Subject string `json:"subject,omitempty"`
	// Roots is the older spelling of an attestor's keyless.roots.
	Roots string `json:"roots,omitempty"`
	// AdditionalExtensions is the older spelling of an attestor's keyless.additionalExtensions.
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
}

// Attestation is a signed statement about an image.
type Attestation struct {
	// Type is the predicate type, or for Notary the artifact type.
	Type string `json:"type,omitempty"`
	// PredicateType is the older spelling of type.
	PredicateType string `json:"predicateType,omitempty"`
	// Name makes the predicate a variable of the entry's validate.
	Name string `json:"name,omitempty"`
	// Attestors are sets of signers. Every set must hold.
	Attestors []AttestorSet `json:"attestors,omitempty"`
	// Conditions must all hold. The predicate's keys are variables in them.
	Conditions []Conditions `json:"conditions,omitempty"`
}

// ImageValidation judges an image's attestations.
type ImageValidation struct {
	// Message tells the requester why the image was denied.
	Message string `json:"message,omitempty"`
	// Deny fails the image when its conditions hold.
	Deny *Deny `json:"deny,omitempty"`
}

// ImageRegistryCredentials say how to sign in to a registry.
type ImageRegistryCredentials struct {
	// Secrets are pull Secrets, written name or namespace/name.
	Secrets []string `json:"secrets,omitempty"`
	// Providers are credential helpers.
	// +kubebuilder:validation:items:Enum=default;amazon;azure;google;github
	Providers []string `json:"providers,omitempty"`
	// AllowInsecureRegistry permits plain HTTP.
	AllowInsecureRegistry bool `json:"allowInsecureRegistry,omitempty"`
}

// ImageExtractors list, for each kind, where its images are.
type ImageExtractors map[string][]ImageExtractor

// ImageExtractor finds images in a resource.
type ImageExtractor struct {
	// Path is keys separated by slashes. A * stands for every item of a list or map.
	Path string `json:"path"`
	// Value is the field with the image in each object reached. The default is the last key of path.
	Value string `json:"value,omitempty"`
	// Name files the images under images.NAME. The default is custom.
	Name string `json:"name,omitempty"`
	// Key is the field that names each image there. The default is its JSON pointer.
	Key string `json:"key,omitempty"`
	// JMESPath turns the field's text into an image reference.
	JMESPath string `json:"jmesPath,omitempty"`
}

// Manifests demands that a resource carry a signed copy of itself in its annotations.
type Manifests struct {
	// Attestors are sets of signers. Every set must hold.
	Attestors []AttestorSet `json:"attestors,omitempty"`
	// AnnotationDomain is the prefix of those annotations. The default is cosign.sigstore.dev.
	AnnotationDomain string `json:"annotationDomain,omitempty"`
	// IgnoreFields may differ from the signed copy.
	IgnoreFields []IgnoredFields `json:"ignoreFields,omitempty"`
	// DryRun compares the resource with what the API server makes of the signed copy.
	DryRun *ManifestDryRun `json:"dryRun,omitempty"`
	// Repository holds the signed copy, as an OCI artifact.
	Repository string `json:"repository,omitempty"`
}

// IgnoredFields may differ from the signed copy.
type IgnoredFields struct {
	// Fields are dotted paths, with wildcards.
	Fields []string `json:"fields,omitempty"`
	// Objects are those that the fields are ignored in. The default is all.
	Objects []ObjectPattern `json:"objects,omitempty"`
}

// ObjectPattern describes objects by wildcards.
type ObjectPattern struct {
	// Group is the API group.
	Group string `json:"group,omitempty"`
	// Version is the API version.
	Version string `json:"version,omitempty"`
	// Kind is the kind.
	Kind string `json:"kind,omitempty"`
	// Namespace is the namespace.
	Namespace string `json:"namespace,omitempty"`
	// Name is the name.
	Name string `json:"name,omitempty"`
}

// ManifestDryRun sends the signed copy to the API server as a dry run.
type ManifestDryRun struct {
	// Enable turns the dry run on.
	Enable bool `json:"enable,omitempty"`
	// Namespace is where it happens. The default is kyverno-dryrun.
	Namespace string `json:"namespace,omitempty"`
}
