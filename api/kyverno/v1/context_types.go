package v1

// ContextEntry declares a variable. It has a name and exactly one source.
type ContextEntry struct {
	// Name is the variable's name.
	Name string `json:"name"`
	// Variable computes the value from others.
	Variable *Variable `json:"variable,omitempty"`
	// ConfigMap reads a ConfigMap, as {data, metadata}.
	ConfigMap *ObjectName `json:"configMap,omitempty"`
	// APICall asks the API server or a service.
	APICall *ContextAPICall `json:"apiCall,omitempty"`
	// ImageRegistry reads an image's manifest and configuration.
	ImageRegistry *ImageRegistry `json:"imageRegistry,omitempty"`
	// GlobalReference reads a GlobalContextEntry.
	GlobalReference *GlobalReference `json:"globalReference,omitempty"`
}

// Variable computes a value.
type Variable struct {
	// Value is the result, or what jmesPath searches.
	Value *JSON `json:"value,omitempty"`
	// JMESPath searches value, or else the other variables.
	JMESPath string `json:"jmesPath,omitempty"`
	// Default stands in when jmesPath finds nothing.
	Default *JSON `json:"default,omitempty"`
}

// ObjectName names an object.
type ObjectName struct {
	// Name is the object's name.
	Name string `json:"name"`
	// Namespace is the object's namespace.
	Namespace string `json:"namespace,omitempty"`
}

// ContextAPICall is a call whose reply becomes a variable.
type ContextAPICall struct {
	APICall `json:",inline"`

	// JMESPath searches the reply.
	JMESPath string `json:"jmesPath,omitempty"`
	// Default stands in when the call fails.
	Default *JSON `json:"default,omitempty"`
}

// APICall is a request to the API server or to a service. The reply must be JSON.
type APICall struct {
	// URLPath is a path on the API server, with an optional query.
	URLPath string `json:"urlPath,omitempty"`
	// Service is called instead of the API server.
	Service *ServiceCall `json:"service,omitempty"`
	// Method is GET or POST.
	// +kubebuilder:validation:Enum=GET;POST
	// +kubebuilder:default=GET
	Method string `json:"method,omitempty"`
	// Data are the members of a POST's JSON body.
	Data []RequestData `json:"data,omitempty"`
}

// RequestData is one member of a request's body.
type RequestData struct {
	// Key is the member's name.
	Key string `json:"key"`
	// Value is the member's value.
	Value *JSON `json:"value"`
}

// ServiceCall addresses an HTTP service.
type ServiceCall struct {
	// URL is the address to call.
	URL string `json:"url"`
	// Headers are sent with the request.
	Headers []HTTPHeader `json:"headers,omitempty"`
	// CABundle holds the PEM certificates to trust, in place of the system's.
	CABundle string `json:"caBundle,omitempty"`
}

// HTTPHeader is one header of a request.
type HTTPHeader struct {
	// Key is the header's name.
	Key string `json:"key"`
	// Value is the header's value.
	Value string `json:"value"`
}

// ImageRegistry reads data about an image from its registry.
type ImageRegistry struct {
	// Reference names the image.
	Reference string `json:"reference"`
	// JMESPath searches the data.
	JMESPath string `json:"jmesPath,omitempty"`
	// ImageRegistryCredentials replace the operator's credentials.
	ImageRegistryCredentials *ImageRegistryCredentials `json:"imageRegistryCredentials,omitempty"`
}

// GlobalReference reads a GlobalContextEntry.
type GlobalReference struct {
	// Name is the entry's name, or entry.projection.
	Name string `json:"name"`
	// JMESPath searches the data.
	JMESPath string `json:"jmesPath,omitempty"`
}

// Conditions hold when one of any, and each of all, does.
type Conditions struct {
	// Any needs one condition to hold.
	Any []Condition `json:"any,omitzero"`
	// All needs every condition to hold.
	All []Condition `json:"all,omitempty"`
}

// Condition compares two values.
type Condition struct {
	// Key is the left side.
	Key *JSON `json:"key,omitempty"`
	// Operator is the comparison.
	// +kubebuilder:validation:Enum=Equals;NotEquals;In;AnyIn;AllIn;NotIn;AnyNotIn;AllNotIn;GreaterThanOrEquals;GreaterThan;LessThanOrEquals;LessThan;DurationGreaterThanOrEquals;DurationGreaterThan;DurationLessThanOrEquals;DurationLessThan
	Operator string `json:"operator,omitempty"`
	// Value is the right side.
	Value *JSON `json:"value,omitempty"`
	// Message joins the rule's message when this condition decides.
	Message string `json:"message,omitempty"`
}
