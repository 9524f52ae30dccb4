declare module "versor" {
  type Angles = [number, number, number];
  type Quaternion = [number, number, number, number];
  const versor: {
    (angles: Angles): Quaternion;
    cartesian(place: [number, number]): Angles;
    delta(from: Angles, to: Angles): Quaternion;
    multiply(a: Quaternion, b: Quaternion): Quaternion;
    rotation(turn: Quaternion): Angles;
  };
  export default versor;
}
