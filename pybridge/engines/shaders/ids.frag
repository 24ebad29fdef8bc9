#version 330

uniform vec4 id_colour;
out vec4 pixel;

void main() {
    pixel = id_colour;
}
