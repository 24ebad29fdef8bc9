"""The names in Unity Perception's SOLO format, and those that our engines add to it."""

PREFIX = "type.unity.com/unity.solo."
CAMERA = "RGBCamera"
BOXES = "BoundingBox2DAnnotation"
INSTANCES = "InstanceSegmentationAnnotation"
SEMANTIC = "SemanticSegmentationAnnotation"
KEYPOINTS = "KeypointAnnotation"
DEPTH = "DepthAnnotation"
OBJECT_INFO = "RenderedObjectInfoMetric"
GENERIC_METRIC = "GenericMetric"

# A grey image of how much of each pixel is covered by things other than the backdrop.
MATTE = "MatteAnnotation"
# The id of the metric that holds a frame's name and sampled values.
SCENE_METRIC = "surgibridge.scene"
